// SPDX-License-Identifier: MIT
#include "device/sim/memory/mmu.hpp"

namespace npu::sim {

Mmu::Mmu(const HostBus& bus) : bus_(bus), lines_(kLines) {
    flush();
}

void Mmu::set_root(BusAddress root) {
    if (npu_pte_address(root) != root_) {
        root_ = npu_pte_address(root);
        flush();
    }
}

void Mmu::flush() {
    tags_.fill(kNoLine);
}

Mmu::Run Mmu::translate(DeviceAddress page, DeviceAddress end, Access access,
                        DeviceAddress culprit) {
    const Lookup first = look_up(page, access);
    if (first.fault != NPU_FAULT_NONE) {
        throw Fault{first.fault, culprit};
    }
    Run run{first.address, NPU_PAGE_SIZE};
    for (; page + run.size < end; run.size += NPU_PAGE_SIZE) {
        const Lookup next = look_up(page + run.size, access);
        if (next.fault != NPU_FAULT_NONE || next.address != run.address + run.size) {
            break;
        }
    }
    return run;
}

Mmu::Lookup Mmu::look_up(DeviceAddress page, Access access) {
    const std::uint64_t number = page >> NPU_PAGE_SHIFT;
    const std::uint64_t tag = number / kLineEntries;
    const std::size_t slot = tag % kLines;
    const std::uint64_t& entry = lines_[slot][number % kLineEntries];

    // An invalid entry is a miss, so that new mappings need no invalidation.
    if (tags_[slot] != tag || !npu_pte_is_valid(entry)) {
        tags_[slot] = kNoLine;
        if (const npu_fault fault = fill_line(page, slot); fault != NPU_FAULT_NONE) {
            return {fault, 0};
        }
        tags_[slot] = tag;
    }
    if (!npu_pte_is_valid(entry)) {
        return {NPU_FAULT_UNMAPPED, 0};
    }
    if ((entry & (access == Access::Write ? NPU_PTE_WRITE : NPU_PTE_READ)) == 0) {
        return {NPU_FAULT_PERMISSION, 0};
    }
    return {NPU_FAULT_NONE, npu_pte_address(entry)};
}

npu_fault Mmu::fill_line(DeviceAddress page, std::size_t slot) {
    std::uint64_t entry = 0;
    BusAddress table = root_;
    for (unsigned level = 0; level < NPU_PT_LEAF_LEVEL; ++level) {
        if (!bus_.read(table + npu_pt_index(page, level) * sizeof(entry), &entry, sizeof(entry))) {
            return NPU_FAULT_BUS;
        }
        if (!npu_pte_is_valid(entry)) {
            return NPU_FAULT_UNMAPPED;
        }
        table = npu_pte_address(entry);
    }
    const std::size_t first = npu_pt_index(page, NPU_PT_LEAF_LEVEL) / kLineEntries * kLineEntries;
    auto& line = lines_[slot];
    return bus_.read(table + first * sizeof(entry), line.data(), sizeof(line)) ? NPU_FAULT_NONE
                                                                               : NPU_FAULT_BUS;
}

}  // namespace npu::sim
