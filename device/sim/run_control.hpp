// SPDX-License-Identifier: MIT
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>

namespace npu::sim {

// How other threads wake, pause, reset and stop the device thread.
class RunControl {
public:
    // In order of precedence.
    enum class Order { Stop, Reset, Pause, Run };

    // For other threads.
    void wake();
    void stop();
    void pause();
    void resume();
    void request_reset();
    void wait_for_reset();
    bool resetting() const { return resetting_; }

    // For the device thread. woken() is cheap enough to ask before every command, and stays true
    // until take_order() returns Run.
    bool woken() const { return woken_; }
    Order take_order();
    Order peek_order();
    void finish_reset();

    // Obeys Order::Pause, and returns when there is another order. `when_woken` is called at once
    // and after each wake(), and must leave the host alone.
    void park(const std::function<void()>& when_woken);

    // Waits without sleeping, but yields the CPU to whoever wants it. Returns woken().
    bool linger(std::chrono::microseconds limit) const;
    void sleep(std::optional<std::chrono::steady_clock::time_point> deadline);

private:
    Order order() const;
    template <typename Change>
    void command(Change change);

    std::mutex mutex_;  // guards all; the atomics may be read without it
    std::condition_variable commanded_;
    std::condition_variable obeyed_;
    std::atomic<bool> woken_ = true;
    std::atomic<bool> resetting_ = false;
    bool stopping_ = false;
    bool parked_ = false;
    unsigned pauses_ = 0;
    std::uint64_t resets_done_ = 0;
};

}  // namespace npu::sim
