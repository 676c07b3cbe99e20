// SPDX-License-Identifier: MIT
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "umd/common/error.hpp"
#include "umd/runtime/buffer.hpp"
#include "umd/runtime/failure.hpp"
#include "umd/runtime/fence.hpp"

namespace npu::umd {

struct Work {
    Region stream;
    std::uint32_t sram_bytes = 0;
    std::span<const Region> regions;
    std::span<Fence* const> waits;
    std::shared_ptr<const NodeLabels> nodes;  // by tag, for errors; may be null
    std::uint64_t cycle_budget = 0;           // 0 for the device's default
    // The one of `regions` for which the queue supplies a kernels' report, and prints its text.
    std::optional<std::size_t> report_region = {};
};

// Jobs that run in order. A failure ends the hardware queue underneath, and the next submission
// makes another. That submission is refused if nobody has been told of the failure yet, or a job
// could succeed on the half-written results of one that did not.
//
// Jobs are recycled with their Sync and region table, so a steady loop allocates nothing.
class Queue : public std::enable_shared_from_this<Queue> {
public:
    Queue(std::shared_ptr<Device> device, Priority priority);
    // Waits for the jobs in flight.
    ~Queue();

    const std::shared_ptr<Device>& device() const { return device_; }

    // Blocks while the queue is full.
    FencePtr submit(const Work& work);
    void finish();
    void cancel();

    // Working memory of at least this size. Jobs run one at a time, so they all share it.
    std::shared_ptr<Buffer> scratch(std::uint64_t size);

    void retire_jobs();
    WorkCounters counters();

private:
    class Job;
    using Jobs = std::list<Job>;
    using Lock = std::unique_lock<std::mutex>;

    // The rest is guarded by the queue's mutex.
    class Job final : public Fence {
    public:
        bool wait(Deadline deadline) override;
        Sync& sync() override { return *done; }
        const Device& device() const override { return *queue->device_; }
        void release() override;

        Queue* queue = nullptr;
        Jobs::iterator position;
        std::unique_ptr<Sync> done;
        std::unique_ptr<Buffer> region_table;
        std::unique_ptr<Buffer> report;  // once a job has needed one
        bool has_report = false;

        std::uint64_t number = 0;  // in the hardware queue, from 1; 0 once it has ended
        std::vector<std::shared_ptr<Buffer>> buffers;
        std::shared_ptr<const NodeLabels> nodes;
        std::shared_ptr<const Error> failure;  // of this job, or of the one that cancelled it
        bool cancelled = false;

        unsigned holders = 0;          // the fence, and threads that are waiting
        std::shared_ptr<Queue> owner;  // while the fence is out
    };

    void check(const Work& work) const;
    Job& take_job(const Work& work);
    void send(Job& job, const Work& work);
    bool wait_for(Lock& lock, Job& job, Deadline deadline);
    void poll();
    void fail_jobs(const Failure& failure);
    static std::string explain(const Job& job, const Failure& failure);
    void end(Job& job);
    void let_go(Job& job);
    void report_failure();

    const std::shared_ptr<Device> device_;
    const Priority priority_;

    std::mutex mutex_;
    Jobs in_flight_;  // oldest first
    Jobs ended_;      // and still held
    Jobs free_;
    std::unique_ptr<HardwareQueue> hardware_;  // null after a failure
    std::uint64_t submitted_ = 0;              // to `hardware_`
    WorkCounters of_hardware_;
    WorkCounters of_past_hardware_;
    std::shared_ptr<const Error> unreported_;
    std::shared_ptr<Buffer> scratch_;
    std::vector<Sync*> waits_;
};

}  // namespace npu::umd
