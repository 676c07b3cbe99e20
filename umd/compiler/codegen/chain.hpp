// SPDX-License-Identifier: MIT
// The commands that element-wise kernels become.
#pragma once

#include <span>

#include "umd/compiler/codegen/emitter.hpp"

namespace npu::umd {

// The lanes' steps for each element.
std::int64_t steps_of(const kernel::Elementwise& chain);

// The operands are in SRAM, with the shape of the tile.
npu_cmd_chain chain_command(const kernel::Elementwise& chain, std::span<const Placed> operands,
                            const Placed& output);

// As an ELEMENTWISE, if it has one step.
void emit_chain(Emitter& emitter, const kernel::Elementwise& chain,
                std::span<const Placed> operands, const Placed& output);

}  // namespace npu::umd
