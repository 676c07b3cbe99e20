// SPDX-License-Identifier: MIT
#pragma once

#include <hw/mailbox.h>

#include <array>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "umd/runtime/backend.hpp"

namespace npu::umd {

// The same limits as the kernel driver's, so that what works in process also works on a node.
inline constexpr std::size_t kSimQueues = 16;
inline constexpr std::uint32_t kSimQueuedJobs = 256;

// The name of the one address space that the in-process device has.
inline constexpr std::uint64_t kSimSpace = 1;

// The jobs of one of the firmware's queues, from submission to their end. They are numbered from
// 1, and the numbers go on when the queue is closed and opened again, so a number that has ended
// stays ended.
class JobRing {
public:
    struct Job {
        npu_job_descriptor descriptor{};
        std::array<std::uint64_t, kSimQueues> after{};  // for each queue, a job to wait for
        // One of its waits had failed already. A later job of that queue may hide it in `after`.
        bool has_failed_wait = false;
    };

    void open(Priority priority);
    void close() { open_ = false; }
    bool is_open() const { return open_; }

    const QueueState& state() const { return state_; }
    bool has_ended(std::uint64_t number) const { return number <= ended_; }
    bool has_failed(std::uint64_t number) const;
    bool is_idle() const { return ended_ == submitted_; }
    bool is_with_firmware() const { return ended_ < sent_; }
    bool has_backlog() const { return sent_ < submitted_; }

    std::uint64_t add(const Job& job);

    // The job that the firmware has room for, if any; take_request() then hands it over.
    const Job* next() const;
    npu_message take_request();

    // Ends the oldest job. Returns false if the reply is not a proper one for it.
    bool take_reply(const npu_message& reply);

    // The first failure counts. Jobs end once the firmware holds none.
    void fail(const Failure& failure);
    // After a reset, when the firmware's jobs will never be answered.
    void abandon(const Failure& failure);

    // A descriptor that becomes readable when that job has ended.
    UniqueFd watch(std::uint64_t number);

private:
    void settle();

    bool open_ = false;
    bool restart_ = false;
    Priority priority_ = Priority::Normal;
    QueueState state_;
    std::vector<Job> jobs_;
    std::uint64_t submitted_ = 0;
    std::uint64_t sent_ = 0;
    std::uint64_t ended_ = 0;
    std::uint64_t opened_after_ = 0;  // the last job before the present opening
    // The last jobs of earlier openings that succeeded, by the last jobs of those openings.
    std::map<std::uint64_t, std::uint64_t> past_failures_;
    std::vector<std::pair<std::uint64_t, UniqueFd>> watchers_;
};

}  // namespace npu::umd
