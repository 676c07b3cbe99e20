// SPDX-License-Identifier: MIT
// The rules of each command. The engines trust a descriptor that has passed them.
#pragma once

#include <hw/commands.h>

#include "device/sim/stream/checker.hpp"
#include "device/sim/stream/command.hpp"

namespace npu::sim {

inline void validate(const Nop&, OperandChecker&) {}

inline void validate(const npu_cmd_branch& command, OperandChecker& operands) {
    require_zero(command.reserved);
    require(command.target <= operands.stream_size());
    if (command.value == NPU_SRAM_NONE) {
        return require(command.type == NPU_TYPE_NONE);
    }
    require_one_of(command.type, {NPU_TYPE_BOOL, NPU_TYPE_U32});
    operands.source(Layout::array(command.value, 1, size_of(command.type)));
}

void validate(const npu_cmd_copy& command, OperandChecker& operands);
void validate(const npu_cmd_fill& command, OperandChecker& operands);
void validate(const npu_cmd_indexed& command, OperandChecker& operands);
void validate(const npu_cmd_decompress& command, OperandChecker& operands);

void validate(const npu_cmd_conv& command, OperandChecker& operands);
void validate(const npu_cmd_matmul& command, OperandChecker& operands);
void validate(const npu_cmd_stream_matmul& command, OperandChecker& operands);
void validate(const npu_cmd_block_matmul& command, OperandChecker& operands);

void validate(const npu_cmd_elementwise& command, OperandChecker& operands);
void validate(const npu_cmd_chain& command, OperandChecker& operands);
void validate(const npu_cmd_fused& command, OperandChecker& operands);
void validate(const npu_cmd_lookup& command, OperandChecker& operands);
void validate(const npu_cmd_pool& command, OperandChecker& operands);
void validate(const npu_cmd_reduce& command, OperandChecker& operands);
void validate(const npu_cmd_resize& command, OperandChecker& operands);

void validate(const npu_cmd_launch& command, OperandChecker& operands);

}  // namespace npu::sim
