// SPDX-License-Identifier: MIT
#pragma once

#include "device/sim/cores/context.hpp"

namespace npu::sim {

// Whether the core's next instruction would end its turn, to wait for the cores whose clocks are
// behind: it calls a service, or needs SRAM that others may use. Asking changes nothing.
bool would_wait(const CoreContext& context, const riscv::Code& code, const riscv::Memory& memory);

}  // namespace npu::sim
