// SPDX-License-Identifier: MIT
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <span>

#include "umd/common/os.hpp"

namespace npu::umd {

// The memory that the in-process device can reach. A bus address is the host's own pointer, and
// the device is refused any that does not lie in a BusMemory.
class Bus {
public:
    // From `address` to the end of its BusMemory, or nothing.
    std::span<std::byte> resolve(std::uint64_t address) const;

    // Spares the lock for memory that is accessed a word at a time. It must outlive the device's
    // thread, and be named before that starts.
    void favour(std::span<std::byte> memory) { favourite_ = memory; }

    // As npu_sim_host asks: whole words move atomically.
    bool read(std::uint64_t address, void* data, std::size_t size) const;
    bool write(std::uint64_t address, const void* data, std::size_t size) const;

private:
    friend class BusMemory;

    std::span<std::byte> favourite_;
    mutable std::mutex mutex_;
    std::map<std::uint64_t, std::span<std::byte>> by_end_;
};

// Zeroed pages on the bus.
class BusMemory {
public:
    BusMemory(Bus& bus, std::size_t size);
    ~BusMemory();

    std::byte* data() const { return pages_.data(); }
    std::size_t size() const { return pages_.size(); }
    std::uint64_t bus_address() const { return reinterpret_cast<std::uintptr_t>(data()); }

private:
    Bus& bus_;
    Mapping pages_;
};

}  // namespace npu::umd
