// SPDX-License-Identifier: MIT
#pragma once

#include <hw/mmu.h>

#include <array>
#include <cstdint>
#include <vector>

#include "device/sim/host_bus.hpp"

namespace npu::sim {

// The page-table walker and its TLB.
class Mmu {
public:
    // Pages that are contiguous on the bus.
    struct Run {
        BusAddress address;
        std::uint64_t size;
    };

    explicit Mmu(const HostBus& bus);

    // Another root than the last flushes the TLB.
    void set_root(BusAddress root);
    void flush();

    // Translates as much of [page, end) as is contiguous, and at least the first page. Only that
    // one can throw a Fault, which then reports `culprit`.
    Run translate(DeviceAddress page, DeviceAddress end, Access access, DeviceAddress culprit);

private:
    // One miss fetches this many neighbouring leaves: a model's weights are read in order, and a
    // bus access costs far more than its bytes do.
    static constexpr std::size_t kLineEntries = 64;
    static constexpr std::size_t kLines = 512;
    static constexpr std::uint64_t kNoLine = ~std::uint64_t{0};

    struct Lookup {
        npu_fault fault;
        BusAddress address;
    };

    Lookup look_up(DeviceAddress page, Access access);
    npu_fault fill_line(DeviceAddress page, std::size_t slot);

    const HostBus& bus_;
    BusAddress root_ = 0;
    std::array<std::uint64_t, kLines> tags_{};
    std::vector<std::array<std::uint64_t, kLineEntries>> lines_;
};

}  // namespace npu::sim
