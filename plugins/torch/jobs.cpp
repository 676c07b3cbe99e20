// SPDX-License-Identifier: MIT
#include "jobs.hpp"

#include <chrono>

namespace npu::pytorch {
namespace {

constexpr std::chrono::milliseconds kSlice{50};

// Fewer than any device's queue holds, since nothing can interrupt the wait for a full one.
constexpr std::uint64_t kMostPending = 128;

}  // namespace

Jobs::Lock Jobs::lock() {
    Lock held(mutex_, std::try_to_lock);
    while (!held && !held.try_lock_until(std::chrono::system_clock::now() + kSlice)) {
        attend_();
    }
    return held;
}

Jobs::Lock Jobs::lock_with_at_most(std::uint64_t ahead) {
    for (;;) {
        Lock held = lock();
        if (pending_.size() <= ahead) {
            return held;
        }
        const std::uint64_t job = submitted_ - ahead / 2;
        held.unlock();
        wait(job);
    }
}

Jobs::Lock Jobs::lock_with_room() {
    return lock_with_at_most(kMostPending - 1);
}

std::uint64_t Jobs::submit(const Lock& /*lock*/, const Executable& executable, const npu_job& job) {
    npu_fence* fence = nullptr;
    try {
        check(npu_executable_run(executable.get(), queue_.get(), &job, &fence));
    } catch (const Error&) {
        note_failure();
        throw;
    }
    pending_.emplace_back(fence);
    return ++submitted_;
}

void Jobs::finish(const Lock& /*lock*/) {
    pending_.clear();
    const npu_status status = npu_queue_finish(queue_.get());
    ended_ = submitted_.load();
    check(status);
}

// The lock is held throughout a slice, or a job could slip in between a failure and its record.
void Jobs::wait(std::uint64_t job) {
    while (job > ended_) {
        Lock held = lock();
        try {
            if (job <= ended_ || pending_[job - ended_ - 1].wait_for(kSlice)) {
                for (; ended_ < job; ++ended_) {
                    pending_.pop_front();
                }
                return;
            }
        } catch (const Error&) {
            note_failure();
            throw;
        }
        held.unlock();
        attend_();
    }
}

MomentPtr Jobs::moment() {
    const Lock held = lock();
    return moments_.after(submitted_, pending_.empty() ? nullptr : &pending_.back());
}

void Jobs::note_failure() {
    for (; !pending_.empty(); ++ended_, pending_.pop_front()) {
        const npu_status status = npu_fence_wait(pending_.front(), 0);
        if (status == NPU_ERROR_TIMEOUT) {
            return;
        }
        if (status != NPU_OK) {
            const std::lock_guard guard(lost_mutex_);
            lost_.try_emplace(submitted_, ended_ + 1);
        }
    }
}

bool Jobs::is_lost(std::uint64_t job) {
    const std::lock_guard guard(lost_mutex_);
    const auto run = lost_.lower_bound(job);
    return run != lost_.end() && run->second <= job;
}

}  // namespace npu::pytorch
