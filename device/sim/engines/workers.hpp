// SPDX-License-Identifier: MIT
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace npu::sim {

inline constexpr std::size_t kCacheLine = 64;

// Uninitialised memory, in huge pages if the host has any. Those spare the TLB, and spread evenly
// over the sets of the L2 cache.
class PageBuffer {
public:
    explicit PageBuffer(std::size_t size);
    std::byte* data() const { return data_.get(); }

private:
    static constexpr std::align_val_t kAlignment{2 << 20};
    struct Free {
        void operator()(std::byte* data) const { operator delete[](data, kAlignment); }
    };
    std::unique_ptr<std::byte, Free> data_;
};

// A thread's private memory. It keeps its contents from one task of a run to the next.
struct Scratch {
    static constexpr std::size_t kBytes = 4 << 20;

    std::byte* data;
    bool fresh;  // this is the thread's first task of the run
};

// Thrown on the device thread when the poll hook abandons a command.
struct Abandoned {};

// Spreads a command's tasks over the device thread and its helpers.
//
// Each thread starts on its own contiguous share of the tasks, so that it meets the same part of
// the data from one command to the next, and then takes from the far end of the others' shares.
// Nobody waits for a helper that holds no task, so one that is asleep or descheduled costs little.
//
// A cache line takes up to a quarter of a microsecond to pass between cores, and a small layer only
// ten in all. So all that a thread exchanges with the others is in one line.
class Workers {
public:
    Workers(unsigned threads, std::function<bool()> poll);
    ~Workers();

    unsigned threads() const { return seats_.size(); }

    // Calls task(index, scratch) once for each index below count. Tasks do not throw. The device
    // thread polls between its tasks, so they may use SRAM only.
    template <typename Task>
    void run(std::uint32_t count, const Task& task) {
        run(count, {&task, sizeof task, call<Task>}, true);
    }

    // The same without polling, for brief tasks that use a job's memory.
    template <typename Task>
    void run_unpolled(std::uint32_t count, const Task& task) {
        run(count, {&task, sizeof task, call<Task>}, false);
    }

    // Calls body(begin, end) on pieces of [0, items), of `grain` items each.
    template <typename Body>
    void split(std::uint32_t items, std::uint64_t grain, const Body& body) {
        const auto step = static_cast<std::uint32_t>(std::clamp<std::uint64_t>(grain, 1, items));
        run((items + step - 1) / step, [items, step, body](std::uint32_t task, Scratch) {
            body(task * step, std::min(items, (task + 1) * step));
        });
    }

    // While one lasts, a checkpoint counts as progress but does not poll.
    class Unpolled {
    public:
        explicit Unpolled(Workers& workers) : workers_(workers) { workers.polls_ = false; }
        Unpolled(const Unpolled&) = delete;
        ~Unpolled() { workers_.polls_ = true; }

    private:
        Workers& workers_;
    };

    void begin_command();
    // Counts as progress, and calls the poll hook if the command has gone long enough without.
    void checkpoint();
    // Lets the helpers sleep at once.
    void rest() { resting_.store(true, std::memory_order_relaxed); }
    std::uint32_t progress() const { return progress_.load(std::memory_order_relaxed); }

private:
    using Clock = std::chrono::steady_clock;

    using Call = void (*)(const void* task, std::uint32_t index, Scratch scratch);

    struct TaskRef {
        const void* task;
        std::size_t size;
        Call call;
    };

    struct alignas(8) Share {
        std::uint32_t begin;
        std::uint32_t end;
    };

    // Twice a line apart, since cores fetch lines in pairs.
    static constexpr std::size_t kApart = 2 * kCacheLine;

    struct Seat {
        // The present run, which stays as it is while any thread holds a task.
        alignas(kApart) std::atomic<const void*> task = nullptr;
        std::atomic<std::size_t> task_size = 0;
        std::atomic<Call> call = nullptr;
        std::atomic<std::uint64_t> run = 0;
        std::atomic<Share> share{};
        std::atomic<std::uint64_t> announced = 0;  // the last run that was shared out
        std::atomic<std::uint32_t> finished = 0;   // tasks of all runs, wrapping

        alignas(kApart) PageBuffer scratch{Scratch::kBytes};
        std::uint64_t last_run = 0;
    };

    template <typename Task>
    static void call(const void* task, std::uint32_t index, Scratch scratch) {
        (*static_cast<const Task*>(task))(index, scratch);
    }

    void run(std::uint32_t count, TaskRef task, bool polled);
    void share_out(std::uint32_t count, TaskRef task);
    bool claim(unsigned seat, unsigned distance, std::uint32_t& index);
    bool claim_any(unsigned seat, std::uint32_t& index);
    void execute(unsigned seat, std::uint32_t index);
    void await_helpers(std::uint32_t tasks);
    void count_progress();
    void help(unsigned seat);
    void report(Seat& seat, std::uint32_t tasks);
    bool await_run(const Seat& seat, std::uint64_t seen);
    void stop();

    // These seldom change.
    alignas(kApart) std::vector<Seat> seats_;  // the first is the device thread's
    std::atomic<bool> resting_ = true;
    std::atomic<bool> device_sleeps_ = false;
    std::atomic<unsigned> sleepers_ = 0;

    // The device thread's own.
    alignas(kApart) std::function<bool()> poll_;
    std::vector<std::thread> helpers_;
    Clock::time_point next_poll_;
    bool polls_ = true;
    std::atomic<std::uint32_t> progress_ = 0;
    std::uint64_t run_ = 0;
    std::uint32_t given_ = 0;  // tasks that the helpers have taken, wrapping

    std::mutex mutex_;
    std::condition_variable work_arrived_;
    std::condition_variable work_finished_;
    bool stopping_ = false;  // guarded by mutex_
};

}  // namespace npu::sim
