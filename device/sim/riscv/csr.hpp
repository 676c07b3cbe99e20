// SPDX-License-Identifier: MIT
// A kernel core's SYSTEM instructions: those of Zicsr, ecall and ebreak.
#pragma once

#include "device/sim/riscv/encoding.hpp"

namespace npu::sim::riscv {

struct Context;

// Whether it puts fflags or vxsat in a register.
bool reads_flags(Word instruction);

// Whether it is `csrr rd, vlenb`, by which compiled code finds each vector on its stack.
bool reads_vlenb(Word instruction);

// If it does not retire, this gives false and sets the context's `stop`.
bool execute_system(Context& context, Word instruction);

}  // namespace npu::sim::riscv
