// SPDX-License-Identifier: MIT
#include "device/sim/run_control.hpp"

#include <thread>

namespace npu::sim {

template <typename Change>
void RunControl::command(Change change) {
    {
        const std::lock_guard lock(mutex_);
        change();
        woken_ = true;
    }
    commanded_.notify_one();
}

void RunControl::wake() {
    command([] {});
}

void RunControl::stop() {
    command([this] { stopping_ = true; });
}

void RunControl::pause() {
    command([this] { ++pauses_; });
    std::unique_lock lock(mutex_);
    obeyed_.wait(lock, [this] { return parked_ || pauses_ == 0; });
}

void RunControl::resume() {
    command([this] { pauses_ -= pauses_ > 0 ? 1 : 0; });
    obeyed_.notify_all();
}

void RunControl::request_reset() {
    command([this] { resetting_ = true; });
}

void RunControl::wait_for_reset() {
    std::unique_lock lock(mutex_);
    const std::uint64_t before = resets_done_;
    obeyed_.wait(lock, [&] { return !resetting_ || resets_done_ != before; });
}

RunControl::Order RunControl::order() const {
    if (stopping_) {
        return Order::Stop;
    }
    if (resetting_) {
        return Order::Reset;
    }
    return pauses_ > 0 ? Order::Pause : Order::Run;
}

RunControl::Order RunControl::take_order() {
    const std::lock_guard lock(mutex_);
    woken_ = order() != Order::Run;
    return order();
}

RunControl::Order RunControl::peek_order() {
    const std::lock_guard lock(mutex_);
    return order();
}

void RunControl::finish_reset() {
    const std::lock_guard lock(mutex_);
    resetting_ = false;
    ++resets_done_;
    obeyed_.notify_all();
}

void RunControl::park(const std::function<void()>& when_woken) {
    std::unique_lock lock(mutex_);
    parked_ = true;
    obeyed_.notify_all();
    while (order() == Order::Pause) {
        woken_ = false;
        lock.unlock();
        when_woken();
        lock.lock();
        commanded_.wait(lock, [this] { return woken(); });
    }
    parked_ = false;
}

bool RunControl::linger(std::chrono::microseconds limit) const {
    const auto deadline = std::chrono::steady_clock::now() + limit;
    while (!woken() && std::chrono::steady_clock::now() < deadline) {
        std::this_thread::yield();
    }
    return woken();
}

void RunControl::sleep(std::optional<std::chrono::steady_clock::time_point> deadline) {
    std::unique_lock lock(mutex_);
    const auto is_woken = [this] { return woken(); };
    if (deadline) {
        commanded_.wait_until(lock, *deadline, is_woken);
    } else {
        commanded_.wait(lock, is_woken);
    }
}

}  // namespace npu::sim
