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
    : seats_(std::max(threads, 1U)), poll_(std::move(poll)) {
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
    } else if (now >= next_poll_ && polls_) {
        if (poll_ && !poll_()) {
            throw Abandoned{};
        }
        next_poll_ = Clock::now() + kPollInterval;
    }
}

void Workers::run(std::uint32_t count, TaskRef task, bool polled) {
    ++run_;
    if (count == 1 || helpers_.empty()) {
        for (std::uint32_t index = 0; index < count; ++index) {
            if (polled && index != 0) {
                checkpoint();
            }
            task.call(task.task, index, {seats_[0].scratch.data(), index == 0});
        }
        return;
    }

    share_out(count, task);
    std::uint32_t index = 0;
    try {
        while (claim_any(0, index)) {
            execute(0, index);
            --count;
            if (polled) {
                checkpoint();
            }
        }
    } catch (...) {
        while (claim_any(0, index)) {
            --count;
        }
        await_helpers(count);
        throw;
    }
    await_helpers(count);
}

void Workers::share_out(std::uint32_t count, TaskRef task) {
    const auto boundary = [&](std::uint64_t seat) {
        return static_cast<std::uint32_t>((seat * count + threads() - 1) / threads());
    };
    // Every seat learns of the run before any task can be taken.
    for (Seat& seat : seats_) {
        seat.task.store(task.task, std::memory_order_relaxed);
        seat.task_size.store(task.size, std::memory_order_relaxed);
        seat.call.store(task.call, std::memory_order_relaxed);
        seat.run.store(run_, std::memory_order_relaxed);
    }
    if (resting_.load(std::memory_order_relaxed)) {
        resting_.store(false, std::memory_order_relaxed);
    }
    for (unsigned seat = 0; seat < threads(); ++seat) {
        seats_[seat].share.store({boundary(seat), boundary(seat + 1)}, std::memory_order_release);
        seats_[seat].announced.store(run_, std::memory_order_release);
    }
    // A helper that falls asleep at this very moment may miss the run, which is then only slower.
    if (sleepers_.load() != 0) {
        const std::lock_guard lock(mutex_);
        work_arrived_.notify_all();
    }
}

// From the near end of a thread's own share, or the far end of that of the thread `distance` on.
bool Workers::claim(unsigned seat, unsigned distance, std::uint32_t& index) {
    std::atomic<Share>& share = seats_[(seat + distance) % threads()].share;
    Share old = share.load(std::memory_order_relaxed);
    while (old.begin < old.end) {
        Share left = old;
        index = distance == 0 ? left.begin++ : --left.end;
        if (share.compare_exchange_weak(old, left, std::memory_order_acquire)) {
            return true;
        }
    }
    return false;
}

bool Workers::claim_any(unsigned seat, std::uint32_t& index) {
    for (unsigned distance = 0; distance < threads(); ++distance) {
        if (claim(seat, distance, index)) {
            return true;
        }
    }
    return false;
}

void Workers::execute(unsigned seat, std::uint32_t index) {
    Seat& own = seats_[seat];
    const std::uint64_t run = own.run.load(std::memory_order_relaxed);
    own.call.load(std::memory_order_relaxed)(
        own.task.load(std::memory_order_relaxed), index,
        {own.scratch.data(), std::exchange(own.last_run, run) != run});
}

// Until they have finished this many more tasks.
void Workers::await_helpers(std::uint32_t tasks) {
    given_ += tasks;
    const auto finished = [this] {
        std::uint32_t total = 0;
        for (unsigned seat = 1; seat < threads(); ++seat) {
            total += seats_[seat].finished.load();
        }
        return total == given_;
    };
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
    Seat& own = seats_[seat];
    for (std::uint64_t seen = 0; await_run(own, seen);) {
        seen = own.announced.load(std::memory_order_acquire);
        // The task's lines are then on their way together, and not one after another.
        const auto* task = static_cast<const std::byte*>(own.task.load(std::memory_order_relaxed));
        const std::size_t size = own.task_size.load(std::memory_order_relaxed);
        for (std::size_t offset = 0; offset < size + kCacheLine; offset += kCacheLine) {
            __builtin_prefetch(task + std::min(offset, size - 1));
        }
        for (unsigned distance = 0; distance < threads(); ++distance) {
            std::uint32_t done = 0;
            for (std::uint32_t index = 0; claim(seat, distance, index); ++done) {
                execute(seat, index);
            }
            report(own, done);
        }
    }
}

void Workers::report(Seat& seat, std::uint32_t tasks) {
    if (tasks == 0) {
        return;
    }
    seat.finished.fetch_add(tasks);
    if (device_sleeps_.load()) {
        const std::lock_guard lock(mutex_);
        work_finished_.notify_one();
    }
}

// Returns false when it is time to stop.
bool Workers::await_run(const Seat& seat, std::uint64_t seen) {
    const auto announced = [&] { return seat.announced.load() != seen; };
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
