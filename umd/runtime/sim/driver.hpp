// SPDX-License-Identifier: MIT
#pragma once

#include <array>
#include <bitset>
#include <condition_variable>
#include <mutex>
#include <span>
#include <string>
#include <thread>

#include "umd/runtime/sim/chip.hpp"
#include "umd/runtime/sim/job_ring.hpp"

namespace npu::umd {

struct JobId {
    std::size_t queue = 0;
    std::uint64_t number = 0;  // 0 is no job, and has always ended
};

// What the kernel does for a node, done for the in-process device: it feeds the firmware, takes
// its replies and recovers from its failures. Thread-safe.
//
// A job's way is short: the submitting thread rings the doorbell, and the device's own thread takes
// the reply, hands over the next job and wakes the waiter. A service thread is the watchdog and
// reloads the firmware; it sleeps for good while the firmware has nothing to answer.
class SimDriver {
public:
    SimDriver(Bus& bus, const std::string& config, std::span<const std::byte> firmware);
    ~SimDriver();

    std::uint32_t read_register(std::uint32_t offset) const { return chip_.read(offset); }
    const npu_msg_hello& firmware() const { return firmware_; }

    std::size_t open_queue(Priority priority);
    // Ends its jobs, and returns when the device has let go of them.
    void stop_queue(std::size_t queue);
    // Frees the number of a queue that has no jobs.
    void close_queue(std::size_t queue);
    QueueState state(std::size_t queue);

    // Returns no job if the queue has failed. At most kSimQueuedJobs may be unfinished.
    JobId submit(std::size_t queue, const JobRing::Job& job);
    bool wait(JobId job, Deadline deadline);
    bool has_failed(JobId job);
    UniqueFd watch(JobId job);

    // Returns when the device has forgotten the page-table entries that it has read.
    void invalidate();

private:
    using Lock = std::unique_lock<std::mutex>;

    enum class Health {
        Resetting,
        Running,
        Broken,  // the firmware must be reloaded
        Lost,
    };

    void interrupt();
    bool has_due_waiter() const;
    template <typename Condition>
    bool await(Lock& lock, JobId job, Deadline deadline, Condition condition);
    bool take_replies();
    bool take_reply(const npu_message& reply);
    void send(const npu_message& request);
    void feed();
    bool feed(std::size_t queue);
    void abort(std::size_t queue);
    void give_up(std::string_view reason);
    void wake_service();

    void serve();
    void check_progress();
    void reload(Lock& lock);

    std::mutex mutex_;
    std::condition_variable ended_;  // a job or a request has
    // Waking a thread costs more than a small job, so the interrupt wakes only those that are due.
    struct Waiter {
        JobId job;  // with no job, it is due at every reply
        Waiter* next;
    };
    Waiter* waiters_ = nullptr;
    Health health_ = Health::Resetting;
    std::array<JobRing, kSimQueues> queues_;
    std::bitset<kSimQueues> aborting_;
    std::size_t unanswered_ = 0;
    std::uint64_t invalidations_sent_ = 0;
    std::uint64_t invalidations_done_ = 0;

    std::condition_variable service_wanted_;
    bool service_has_work_ = false;
    bool service_is_parked_ = false;
    bool stopping_ = false;
    std::uint32_t progress_ = 0;
    unsigned stalled_ticks_ = 0;

    // After all that its interrupt touches.
    Chip chip_;
    npu_msg_hello firmware_;
    std::thread service_;
};

}  // namespace npu::umd
