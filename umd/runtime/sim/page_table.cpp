// SPDX-License-Identifier: MIT
#include "umd/runtime/sim/page_table.hpp"

#include <hw/mmu.h>

namespace npu::umd {
namespace {

void publish(std::uint64_t* entry, std::uint64_t value) {
    __atomic_store_n(entry, value, __ATOMIC_RELEASE);
}

}  // namespace

PageTable::PageTable(Bus& bus) : bus_(bus), root_(add_table()) {}

void PageTable::map(DeviceAddress address, const BusMemory& memory, Access access) {
    const std::uint64_t start = raw(address);
    const std::uint64_t end = start + memory.size();
    const std::uint64_t permissions =
        NPU_PTE_READ | (access == Access::ReadWrite ? NPU_PTE_WRITE : 0);

    const std::lock_guard lock(mutex_);
    // Making the tables can fail, so it comes before the first page.
    for (auto at = start; at < end; at = npu_pt_entry_end(at, end, NPU_PT_LEAF_LEVEL - 1)) {
        leaf_entry(at);
    }
    for (auto at = start; at < end; at += NPU_PAGE_SIZE) {
        publish(leaf_entry(at), npu_pte_page(memory.bus_address() + (at - start), permissions));
    }
}

void PageTable::unmap(DeviceRange range) {
    const std::lock_guard lock(mutex_);
    for (std::uint64_t offset = 0; offset < range.size; offset += NPU_PAGE_SIZE) {
        publish(leaf_entry(raw(range.address) + offset), 0);
    }
}

std::uint64_t PageTable::add_table() {
    return tables_.emplace_back(bus_, NPU_PAGE_SIZE).bus_address();
}

std::uint64_t* PageTable::leaf_entry(std::uint64_t address) {
    std::uint64_t table = root_;
    for (unsigned level = 0;; ++level) {
        std::uint64_t* entry =
            reinterpret_cast<std::uint64_t*>(table) + npu_pt_index(address, level);
        if (level == NPU_PT_LEAF_LEVEL) {
            return entry;
        }
        if (!npu_pte_is_valid(*entry)) {
            publish(entry, npu_pte_table(add_table()));
        }
        table = npu_pte_address(*entry);
    }
}

}  // namespace npu::umd
