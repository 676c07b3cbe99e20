// SPDX-License-Identifier: MIT
// The process's one device and queue, and the memory of its tensors. Nothing here knows PyTorch.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <npu/npu.hpp>
#include <span>
#include <vector>

#include "jobs.hpp"

namespace npu::pytorch {

// The memory of one storage.
struct Block {
    Buffer buffer;
    std::span<std::byte> bytes;  // all of the buffer
    std::uint64_t requested = 0;
    std::atomic<std::uint64_t> last_job = 0;    // the number of the last job that was bound to it
    std::atomic<std::uint64_t> last_write = 0;  // that of the last job that wrote it
    std::atomic<std::uint64_t> stamp = 0;       // new at each write, and never another block's
};

enum class Access : std::uint8_t {
    Read,
    Write,
    Replace,  // writes all of the block, so what it held does not matter
    Ignore,   // binds the block, and reads nothing from it
};

// What a job binds. Without a block, `offset` is in the job's numbers.
struct Use {
    Block* block = nullptr;
    std::uint64_t offset = 0;
    Access access = Access::Read;
};

// A job that its caller waited for has failed, and no other with it.
struct Rejected : Error {
    using Error::Error;
};

// A program on the device.
struct Loaded {
    Executable executable;
    std::vector<std::uint64_t> sizes;  // the bytes that each binding needs
};

// An amount that rises and falls.
struct Gauge {
    std::uint64_t now = 0;
    std::uint64_t peak = 0;
    std::uint64_t added = 0;
    std::uint64_t removed = 0;

    void set(std::uint64_t amount) {
        (amount > now ? added : removed) += std::max(amount, now) - std::min(amount, now);
        now = amount;
        peak = std::max(peak, now);
    }
};

struct MemoryUse {
    Gauge blocks;    // those in use
    Gauge bytes;     // what was asked of them
    Gauge reserved;  // the bytes taken from the system
    std::uint64_t retries = 0;
    std::uint64_t refusals = 0;
};

struct JobRecord {
    std::uint64_t number;
    Clock::time_point start;
    Clock::time_point end;
    npu_counters before;
    npu_counters after;
};

// Any thread may use it. Failures throw npu::Error.
class Runtime {
public:
    // Opens the device on the first call. It stays open, since tensors may outlive any destructor.
    static Runtime& get();
    // Nothing before that, nor in a child of fork().
    static Runtime* if_open();

    // Until this is given null, each job runs alone, and its thread waits to tell the observer.
    // Otherwise a thread that woke late would charge one job's time to another.
    static void observe(void (*observer)(const JobRecord&));

    const Device& device() const { return device_; }
    Jobs& jobs() { return jobs_; }

    // Jobs run in order, so a freed block is reused at once, while earlier jobs still use it.
    Block* allocate(std::uint64_t size);
    void free(Block* block) noexcept;
    void empty_cache();
    MemoryUse memory_use();
    void reset_peaks();
    void reset_totals();

    std::unique_ptr<Loaded> load(const npu_graph* graph, const Options& options = {});
    // With `waits`, for a program that some data makes fail, it returns when the job has ended.
    void run(const Loaded& program, std::span<const Use> uses,
             std::span<const std::int64_t> numbers, bool waits = false);
    void synchronize() { jobs_.wait_for_all(); }
    void cancel() { jobs_.cancel(); }

    // Waits until the CPU may use the block in that way.
    void acquire(const Use& use);

private:
    Runtime();
    std::unique_ptr<Block> create_block(std::uint64_t capacity);
    void note_reserved();
    void check_intact(const Use& use);
    void note_write(const Use& use, std::uint64_t job);

    Device device_;
    Jobs jobs_;
    Buffer nothing_{device_, 0};
    std::atomic<std::uint64_t> stamps_ = 0;

    std::mutex memory_mutex_;
    std::map<std::uint64_t, std::vector<std::unique_ptr<Block>>> cache_;  // by capacity
    std::uint64_t cached_bytes_ = 0;
    MemoryUse use_;
};

}  // namespace npu::pytorch
