// SPDX-License-Identifier: MIT
// The process's one device and queue, and the memory of its tensors. Nothing here knows PyTorch.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <npu/npu.hpp>
#include <span>
#include <vector>

namespace npu::pytorch {

// The memory of one storage.
struct Block {
    Buffer buffer;
    std::span<std::byte> bytes;  // all of the buffer
    std::uint64_t requested = 0;
    std::atomic<std::uint64_t> last_job = 0;  // the number of the last job that was bound to it
    std::atomic<std::uint64_t> stamp = 0;     // new at each write, and never that of another block
};

// What a job binds. Without a block, `offset` is in the job's numbers.
struct Use {
    Block* block = nullptr;
    std::uint64_t offset = 0;
    bool writes = false;
};

// A program on the device.
struct Loaded {
    Executable executable;
    std::vector<std::uint64_t> sizes;  // the bytes that each binding needs
};

struct MemoryUse {
    std::uint64_t allocated = 0;
    std::uint64_t peak = 0;
};

// Any thread may use it. Failures throw npu::Error.
class Runtime {
public:
    // Opens the device on the first call. It stays open, since tensors may outlive any destructor.
    static Runtime& get();
    // Nothing before that, nor in a child of fork().
    static Runtime* if_open();

    const Device& device() const { return device_; }

    // Jobs run in order, so a freed block is reused at once, while earlier jobs still use it.
    Block* allocate(std::uint64_t size);
    void free(Block* block) noexcept;
    void empty_cache();
    MemoryUse memory_use();
    void reset_peak();

    std::unique_ptr<Loaded> load(const npu_graph* graph);
    void run(const Loaded& program, std::span<const Use> uses,
             std::span<const std::int64_t> numbers);
    void synchronize();

    // Waits until the CPU may read, or write, the block.
    void acquire(Block& block, bool writes);

private:
    Runtime() = default;
    std::unique_ptr<Block> create_block(std::uint64_t capacity);

    Device device_;
    Queue queue_{device_};
    Buffer nothing_{device_, 0};

    std::mutex queue_mutex_;  // keeps the jobs' numbers in the queue's order
    std::uint64_t submitted_ = 0;
    std::atomic<std::uint64_t> finished_ = 0;
    std::atomic<std::uint64_t> stamps_ = 0;

    std::mutex memory_mutex_;
    std::map<std::uint64_t, std::vector<std::unique_ptr<Block>>> cache_;  // by capacity
    std::uint64_t cached_bytes_ = 0;
    MemoryUse use_;
};

}  // namespace npu::pytorch
