// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <list>
#include <mutex>

#include "umd/runtime/backend.hpp"
#include "umd/runtime/sim/bus.hpp"

namespace npu::umd {

// The tables of <hw/mmu.h> for one address space. They are freed only with it, which is bounded
// because the allocator uses addresses again. Thread-safe.
class PageTable {
public:
    explicit PageTable(Bus& bus);

    std::uint64_t root() const { return root_; }

    // Maps all of `memory`, or nothing.
    void map(DeviceAddress address, const BusMemory& memory, Access access);
    // The device may go on using the pages until it has answered an invalidation.
    void unmap(DeviceRange range);

private:
    std::uint64_t add_table();
    std::uint64_t* leaf_entry(std::uint64_t address);

    Bus& bus_;
    std::mutex mutex_;
    std::list<BusMemory> tables_;
    std::uint64_t root_;
};

}  // namespace npu::umd
