// SPDX-License-Identifier: MIT
#include "device/sim/memory/address_space.hpp"

#include <algorithm>

namespace npu::sim {

AddressSpace::AddressSpace(const HostBus& bus) : bus_(bus), mmu_(bus), recent_(kRecentSlots) {}

void AddressSpace::select(BusAddress root) {
    release();
    mmu_.set_root(root);
}

void AddressSpace::release() {
    for (const Mapping& mapping : mappings_) {
        bus_.unmap(mapping.memory, mapping.access);
    }
    mappings_.clear();
}

void AddressSpace::invalidate() {
    release();
    mmu_.flush();
}

void AddressSpace::trim() {
    if (mappings_.size() > kMappingsWorthKeeping) {
        release();
    }
}

std::span<std::byte> AddressSpace::map(DeviceAddress address, std::size_t size, Access access) {
    return map_within(NPU_VA_USER_START, NPU_VA_USER_END, address, size, access);
}

std::span<std::byte> AddressSpace::map_save_area(DeviceAddress address, std::size_t size,
                                                 Access access) {
    return map_within(NPU_VA_USER_END, NPU_VA_END, address, size, access);
}

std::span<std::byte> AddressSpace::map_within(DeviceAddress start, DeviceAddress end,
                                              DeviceAddress address, std::size_t size,
                                              Access access) {
    if (address < start || address >= end) {
        throw Fault{NPU_FAULT_UNMAPPED, address};
    }
    size = std::min<std::uint64_t>(size, end - address);
    const std::size_t offset = address % NPU_PAGE_SIZE;
    const DeviceAddress page = address - offset;

    std::uint32_t& index =
        recent_[((page >> NPU_PAGE_SHIFT) * 2 + static_cast<unsigned>(access)) % kRecentSlots];
    if (index >= mappings_.size() || mappings_[index].page != page ||
        mappings_[index].access != access) {
        // Grow first, so that a mapping cannot be lost to a failed allocation.
        if (mappings_.size() == mappings_.capacity()) {
            mappings_.reserve(2 * mappings_.size() + 1);
        }
        const Mmu::Run run = mmu_.translate(page, address + size, access, address);
        const std::span<std::byte> memory = bus_.map(run.address, run.size, access);
        if (memory.data() == nullptr) {
            throw Fault{NPU_FAULT_BUS, address};
        }
        index = mappings_.size();
        mappings_.push_back({page, access, memory});
    }

    const std::span<std::byte> memory = mappings_[index].memory;
    if (offset >= memory.size()) {
        throw Fault{NPU_FAULT_BUS, address};
    }
    return memory.subspan(offset, std::min(size, memory.size() - offset));
}

}  // namespace npu::sim
