// SPDX-License-Identifier: MIT
#pragma once

#include <hw/command_cost.h>
#include <hw/mmu.h>

#include <array>
#include <cstdint>

#include "device/sim/riscv/hart.hpp"

namespace npu::sim {

// Registers, by their names in the calling convention.
inline constexpr unsigned kRa = 1, kSp = 2, kA0 = 10, kA1 = 11, kA7 = 17;

// All that a kernel core holds during a launch. Preemption stores it in memory, so no bit pattern
// in it may make the device misbehave.
struct alignas(NPU_PAGE_SIZE) CoreContext {
    enum class Status : std::uint32_t {
        Ready,
        InTurn,     // until `turn_end`, in the SRAM that no other core may use
        Contested,  // it needs SRAM that others may use
        InOwnTurn,  // until `turn_end`, while the others stand still
        Calling,    // a service
        AtBarrier,
        Failed,
        Ended,
    };

    riscv::Hart hart;
    Status status;
    // Of its failure: an enum npu_kernel_cause, and what goes with that in a report.
    std::uint32_t cause;
    std::uint32_t value;
    std::uint32_t other_pc;
    std::uint32_t other_core;
    std::uint32_t fault;  // an enum npu_fault
    std::uint64_t fault_address;
    std::uint32_t tickets;  // that it has been given
    std::uint64_t turn_end;
    // By ticket: when that command and the core's earlier ones have finished. Any older one has.
    std::array<std::uint64_t, NPU_ISSUE_WINDOW> finishes;
    std::array<std::byte, NPU_KERNEL_LOCAL_SIZE> local;
};
static_assert(sizeof(CoreContext) == NPU_CORE_CONTEXT_SIZE);

}  // namespace npu::sim
