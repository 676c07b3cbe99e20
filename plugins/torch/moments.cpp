// SPDX-License-Identifier: MIT
#include "moments.hpp"

#include <poll.h>
#include <unistd.h>

#include <thread>

namespace npu::pytorch {

// By a descriptor, since a wait on the fence would take a failure's report from the job's owner.
struct Moments::Awaited {
    explicit Awaited(const Fence& fence) : descriptor(fence.export_fd()) {}
    Awaited(const Awaited&) = delete;
    Awaited& operator=(const Awaited&) = delete;
    ~Awaited() { close(descriptor); }

    bool has_ended(int timeout_ms) const {
        pollfd request{.fd = descriptor, .events = POLLIN, .revents = 0};
        return poll(&request, 1, timeout_ms) > 0;
    }

    int descriptor;
    std::shared_ptr<Moment> moment = std::make_shared<Moment>();
};

MomentPtr Moments::after(std::uint64_t job, const Fence* fence) {
    const std::lock_guard lock(mutex_);
    reach(fence == nullptr ? job : 0);
    if (fence == nullptr) {
        return std::make_shared<Moment>(job, Clock::now(), true);
    }
    if (!awaited_.empty() && awaited_.back()->moment->job == job) {
        return awaited_.back()->moment;
    }
    if (!watching_) {
        std::thread(&Moments::watch, this).detach();
        watching_ = true;
    }
    const auto moment = awaited_.emplace_back(std::make_shared<Awaited>(*fence))->moment;
    moment->job = job;
    reach(0);
    added_.notify_one();
    return moment;
}

void Moments::catch_up(std::uint64_t ended) {
    const std::lock_guard lock(mutex_);
    reach(ended);
}

void Moments::reach(std::uint64_t ended) {
    for (; !awaited_.empty(); awaited_.pop_front()) {
        Moment& moment = *awaited_.front()->moment;
        if (moment.job > ended && !awaited_.front()->has_ended(0)) {
            return;
        }
        moment.time = Clock::now();
        moment.reached = true;
    }
}

void Moments::watch() {
    std::unique_lock lock(mutex_);
    for (;;) {
        added_.wait(lock, [this] { return !awaited_.empty(); });
        const auto next = awaited_.front();
        lock.unlock();
        next->has_ended(-1);
        lock.lock();
        reach(0);
    }
}

}  // namespace npu::pytorch
