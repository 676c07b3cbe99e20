// SPDX-License-Identifier: MIT
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "umd/runtime/backend.hpp"
#include "umd/runtime/range_allocator.hpp"

namespace npu::umd {

// Whether other allocations may lie in the same pages.
enum class Sharing { Pooled, Exclusive };

struct Allocation {
    Memory* memory = nullptr;
    std::uint64_t offset = 0;  // within `memory`
    DeviceRange range;         // with the size that was asked for
};

struct MemoryUse {
    std::uint64_t used = 0;
    std::uint64_t reserved = 0;
};

// A device's address space and memory. Small allocations are cut from pooled blocks, because a
// block costs system calls and one of a limited number of mappings. Thread-safe.
class Allocator {
public:
    static constexpr std::uint64_t kAlignment = 64;

    explicit Allocator(Backend& backend);

    Allocation allocate(std::uint64_t size, Access access, Sharing sharing);
    Allocation import_dma_buf(int fd, Access access);
    void free(const Allocation& allocation);

    MemoryUse use() const;

private:
    struct Block;
    struct Pool {
        RangeAllocator free;     // device addresses
        Block* spare = nullptr;  // an empty block, kept so that a loop does not churn
    };
    struct Block {
        DeviceRange range;
        std::unique_ptr<Memory> memory;
        Pool* pool = nullptr;  // null if the block holds one allocation alone
        std::size_t allocations = 0;
    };

    template <typename MakeMemory>
    Block& add_block(std::uint64_t size, MakeMemory make_memory);
    void remove_block(Block& block);
    Block& block_at(DeviceAddress address);
    Allocation claim(DeviceRange range);

    Backend& backend_;
    mutable std::mutex mutex_;
    RangeAllocator addresses_;
    std::map<DeviceAddress, Block> blocks_;
    std::array<Pool, 2> pools_;  // by Access
    MemoryUse use_;
};

}  // namespace npu::umd
