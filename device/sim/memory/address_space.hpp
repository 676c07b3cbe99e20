// SPDX-License-Identifier: MIT
#pragma once

#include <vector>

#include "device/sim/memory/mmu.hpp"

namespace npu::sim {

// The running job's memory: the MMU's translations, turned into host pointers.
//
// The TLB is hardware, and lasts from job to job. The host's mappings are the emulator's way to do
// DMA without a copy, and are kept only until release().
class AddressSpace final : public JobMemory {
public:
    explicit AddressSpace(const HostBus& bus);

    // The next three need that no pointer from map() is in use.
    void select(BusAddress root);
    void release();
    void invalidate();

    // Likewise. Releases the mappings if a job has piled up very many.
    void trim();

    std::span<std::byte> map(DeviceAddress address, std::size_t size, Access access) override;

    // As map(), but for the addresses that are reserved for save areas.
    std::span<std::byte> map_save_area(DeviceAddress address, std::size_t size, Access access);

private:
    static constexpr std::size_t kMappingsWorthKeeping = 16384;
    // A guest's buffers are scattered, so each of their pages is a mapping.
    static constexpr std::size_t kRecentSlots = 2 * kMappingsWorthKeeping;

    struct Mapping {
        DeviceAddress page;
        Access access;
        std::span<std::byte> memory;
    };

    std::span<std::byte> map_within(DeviceAddress start, DeviceAddress end, DeviceAddress address,
                                    std::size_t size, Access access);

    const HostBus& bus_;
    Mmu mmu_;
    std::vector<Mapping> mappings_;
    // Indices into mappings_, by first page and access. They are hints, checked at each use.
    std::vector<std::uint32_t> recent_;
};

}  // namespace npu::sim
