// SPDX-License-Identifier: MIT
#pragma once

#include <hw/commands.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "tests/device/engines/rig.hpp"

namespace npu::test {

inline constexpr npu_opcode kOpcodes[] = {
    NPU_OP_COPY,  NPU_OP_FILL,      NPU_OP_GATHER, NPU_OP_SCATTER,      NPU_OP_DECOMPRESS,
    NPU_OP_CONV,  NPU_OP_DEPTHWISE, NPU_OP_MATMUL, NPU_OP_ELEMENTWISE,  NPU_OP_LOOKUP,
    NPU_OP_POOL,  NPU_OP_REDUCE,    NPU_OP_RESIZE, NPU_OP_BLOCK_MATMUL, NPU_OP_STREAM_MATMUL,
    NPU_OP_CHAIN, NPU_OP_FUSED};

// All that BLOCK_MATMUL takes.
std::vector<npu_block_format> block_formats();

// A valid command for a Rig, whose operands it writes into `sram`. The seed decides all of it.
Bytes random_command(npu_opcode opcode, std::uint64_t seed, std::span<std::byte> sram);

}  // namespace npu::test
