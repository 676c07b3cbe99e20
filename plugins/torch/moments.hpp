// SPDX-License-Identifier: MIT
// When jobs end, by the host's clock. A fence does not tell, so a thread watches for it.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <npu/npu.hpp>

namespace npu::pytorch {

using Clock = std::chrono::steady_clock;

// The point at which the device has ended every job up to this one, well or not.
struct Moment {
    std::uint64_t job = 0;
    Clock::time_point time;  // once it is reached
    std::atomic<bool> reached = false;
};

using MomentPtr = std::shared_ptr<const Moment>;

// Any thread may use this. A later moment never has an earlier time. It must never be destroyed.
class Moments {
public:
    // The end of the latest job, or the present if that is past. Without a fence, it is.
    MomentPtr after(std::uint64_t job, const Fence* fence);

    // Reaches every moment that is due, of which those up to job `ended` are known to be.
    void catch_up(std::uint64_t ended);

private:
    struct Awaited;

    void reach(std::uint64_t ended);
    [[noreturn]] void watch();

    std::mutex mutex_;
    std::condition_variable added_;
    std::deque<std::shared_ptr<Awaited>> awaited_;  // in the order of their jobs
    bool watching_ = false;
};

}  // namespace npu::pytorch
