// SPDX-License-Identifier: MIT
#include "firmware/hardware.hpp"
#include "firmware/runtime/log.hpp"

namespace npu::fw {

// Called by start.S. Halting shows the host the same three values in its registers.
extern "C" [[noreturn]] void firmware_trap(u32 cause, u32 pc, u32 value) {
    log("trap: ", npu_trap_cause_name(cause), " at pc ", Hex{pc}, ", value ", Hex{value});
    hardware::halt();
}

}  // namespace npu::fw
