// SPDX-License-Identifier: MIT
#include "device/sim/engines/workers.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <cfenv>
#include <utility>

namespace npu::sim {
namespace {

using namespace std::chrono_literals;

constexpr auto kPollInterval = 1ms;
// Long enough to bridge the small commands between two layers.
constexpr auto kHelperSpin = 300us;
// Longer than a task. After that the helper has lost its CPU, and is better off with ours.
constexpr auto kDeviceSpin = 100us;

void relax_cpu() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
}

// Waits for a condition without sleeping, and says whether it came in time.
template <typename Condition, typename Between>
bool spin(std::chrono::microseconds limit, Condition condition, Between between_rounds) {
    constexpr int kRound = 128;
    if (condition()) {
        return true;
    }
    const auto deadline = std::chrono::steady_clock::now() + limit;
    do {
        for (int i = 0; i < kRound; ++i) {
            relax_cpu();
            if (condition()) {
                return true;
            }
        }
        between_rounds();
    } while (std::chrono::steady_clock::now() < deadline);
    return false;
}

}  // namespace

PageBuffer::PageBuffer(std::size_t size) : data_(new (kAlignment) std::byte[size]) {
    madvise(data(), size, MADV_HUGEPAGE);
}

Workers::Workers(unsigned threads, std::function<bool()> poll)
    : poll_(std::move(poll)), seats_(std::max(threads, 1U)) {
    try {
        for (unsigned seat = 1; seat < seats_.size(); ++seat) {
            helpers_.emplace_back([this, seat] { help(seat); });
        }
    } catch (...) {
        stop();
        throw;
    }
}

Workers::~Workers() {
    stop();
}

void Workers::stop() {
    {
        const std::lock_guard lock(mutex_);
        stopping_ = true;
    }
    rest();
    work_arrived_.notify_all();
    for (std::thread& helper : helpers_) {
        helper.join();
    }
}

void Workers::count_progress() {
    progress_.store(progress() + 1, std::memory_order_relaxed);
}

void Workers::begin_command() {
    count_progress();
    next_poll_ = {};
}

void Workers::checkpoint() {
    count_progress();
    const auto now = Clock::now();
    if (next_poll_ == Clock::time_point{}) {
        next_poll_ = now + kPollInterval;
    } else if (now >= next_poll_) {
        if (poll_ && !poll_()) {
            throw Abandoned{};
        }
        next_poll_ = Clock::now() + kPollInterval;
    }
}

void Workers::run(std::uint32_t count, TaskRef task, bool polled) {
    task_ = task;
    ++run_;
    if (count == 1 || helpers_.empty()) {
        for (std::uint32_t index = 0; index < count; ++index) {
            if (polled && index != 0) {
                checkpoint();
            }
            execute(0, index);
        }
        return;
    }

    share_out(count);
    std::uint32_t done = 0;
    std::uint32_t index = 0;
    try {
        while (claim(0, index)) {
            execute(0, index);
            ++done;
            if (polled) {
                checkpoint();
            }
        }
    } catch (...) {
        while (claim(0, index)) {
            ++done;
        }
        await_helpers(done);
        throw;
    }
    await_helpers(done);
}

void Workers::share_out(std::uint32_t count) {
    unfinished_.store(count, std::memory_order_relaxed);
    const auto boundary = [&](std::uint64_t seat) {
        return static_cast<std::uint32_t>((seat * count + threads() - 1) / threads());
    };
    for (unsigned seat = 0; seat < threads(); ++seat) {
        seats_[seat].share.store({boundary(seat), boundary(seat + 1)}, std::memory_order_release);
    }
    resting_.store(false, std::memory_order_relaxed);
    announced_.store(run_);
    if (sleepers_.load() != 0) {
        const std::lock_guard lock(mutex_);
        work_arrived_.notify_all();
    }
}

bool Workers::claim(unsigned seat, std::uint32_t& index) {
    for (unsigned distance = 0; distance < threads(); ++distance) {
        std::atomic<Share>& share = seats_[(seat + distance) % threads()].share;
        Share old = share.load(std::memory_order_relaxed);
        while (old.begin < old.end) {
            Share left = old;
            index = distance == 0 ? left.begin++ : --left.end;
            if (share.compare_exchange_weak(old, left, std::memory_order_acquire)) {
                return true;
            }
        }
    }
    return false;
}

void Workers::execute(unsigned seat, std::uint32_t index) {
    Seat& own = seats_[seat];
    task_.call(task_.task, index, {own.scratch.data(), std::exchange(own.last_run, run_) != run_});
}

void Workers::await_helpers(std::uint32_t done_here) {
    unfinished_.fetch_sub(done_here);
    const auto finished = [this] { return unfinished_.load() == 0; };
    if (!spin(kDeviceSpin, finished, [] {})) {
        std::unique_lock lock(mutex_);
        device_sleeps_.store(true);
        work_finished_.wait(lock, finished);
        device_sleeps_.store(false);
    }
}

void Workers::help(unsigned seat) {
    pthread_setname_np(pthread_self(), "npu-worker");
    std::fesetenv(FE_DFL_ENV);
    for (std::uint64_t seen = 0; await_run(seen);) {
        seen = announced_.load();
        std::uint32_t done = 0;
        for (std::uint32_t index = 0; claim(seat, index); ++done) {
            execute(seat, index);
        }
        if (done != 0 && unfinished_.fetch_sub(done) == done && device_sleeps_.load()) {
            const std::lock_guard lock(mutex_);
            work_finished_.notify_one();
        }
    }
}

// Returns false when it is time to stop.
bool Workers::await_run(std::uint64_t seen) {
    const auto announced = [&] { return announced_.load() != seen; };
    // Yielding lets a busy host take the CPU here, where no task is held.
    spin(
        kHelperSpin, [&] { return announced() || resting_.load(std::memory_order_relaxed); },
        [] { std::this_thread::yield(); });
    if (announced()) {
        return true;
    }
    std::unique_lock lock(mutex_);
    sleepers_.fetch_add(1);
    work_arrived_.wait(lock, [&] { return stopping_ || announced(); });
    sleepers_.fetch_sub(1);
    return !stopping_;
}

}  // namespace npu::sim
