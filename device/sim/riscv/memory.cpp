// SPDX-License-Identifier: MIT
// Whether a kernel core may make an access.
#include "device/sim/riscv/context.hpp"

namespace npu::sim::riscv {

bool Context::owns(Word address, Word size, bool writes) const {
    if (memory.owners == nullptr || !in_sram(address)) {
        return true;
    }
    const Word offset = address - NPU_KERNEL_SRAM_BASE;
    for (Word at = offset / kGranuleBytes; at <= (offset + size - 1) / kGranuleBytes; ++at) {
        if (!may_use(memory.owners[at], writes)) {
            return false;
        }
    }
    return true;
}

bool Context::tell_watcher(Word address, Word size, bool writes) {
    return watcher == nullptr || !in_sram(address) ||
           watcher->may_access(address - NPU_KERNEL_SRAM_BASE, size, writes) ||
           halt(Stop::Reason::Refused);
}

bool Context::check(Word address, Word size, bool writes) {
    if ((address & (size - 1)) != 0) {
        return raise(writes ? NPU_KERNEL_STORE_MISALIGNED : NPU_KERNEL_LOAD_MISALIGNED, address);
    }
    if (locate(address, size, writes) == nullptr) {
        return raise(writes ? NPU_KERNEL_STORE_ACCESS : NPU_KERNEL_LOAD_ACCESS, address);
    }
    return owns(address, size, writes) || halt(Stop::Reason::Contested);
}

}  // namespace npu::sim::riscv
