// SPDX-License-Identifier: MIT
// The process's one queue, and what became of each job on it.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <npu/npu.hpp>

#include "moments.hpp"

namespace npu::pytorch {

// Jobs are numbered from 1, and end in that order. Any thread may use this.
class Jobs {
public:
    using Lock = std::unique_lock<std::timed_mutex>;

    // A thread that waits calls `attend` now and then, holding no lock. It may throw.
    Jobs(const Device& device, void (*attend)()) : queue_(device), attend_(attend) {}

    // Waits until no more than `ahead` jobs are unfinished, and keeps other threads from adding
    // any.
    Lock lock_with_at_most(std::uint64_t ahead);
    // The same, for as many as the queue takes without making `submit` wait.
    Lock lock_with_room();

    std::uint64_t submit(const Lock& lock, const Executable& executable, const npu_job& job);
    // Throws if a job fails, and yet does not count what it wrote as lost.
    void finish(const Lock& lock);

    // Throws if this job or an earlier one fails, unless that has been thrown before.
    void wait(std::uint64_t job);
    void wait_for_all() { wait(submitted_); }
    void cancel() { queue_.cancel(); }

    // When the jobs that have been submitted so far end.
    MomentPtr moment();
    // Reaches the moments that are due. It neither waits nor throws.
    void catch_up() { moments_.catch_up(ended_); }

    // Whether the job is known to have failed, or to have been dropped behind one that did.
    bool is_lost(std::uint64_t job);

private:
    Lock lock();
    void note_failure();

    Queue queue_;
    void (*attend_)();

    std::timed_mutex mutex_;
    std::deque<Fence> pending_;  // of the jobs after `ended_`
    std::atomic<std::uint64_t> submitted_ = 0;
    std::atomic<std::uint64_t> ended_ = 0;

    Moments moments_;

    std::mutex lost_mutex_;
    std::map<std::uint64_t, std::uint64_t> lost_;  // the first job of each run, by its last
};

}  // namespace npu::pytorch
