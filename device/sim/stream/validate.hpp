// SPDX-License-Identifier: MIT
// The rules of each command. The engines trust a descriptor that has passed them.
#pragma once

#include <hw/commands.h>

#include "device/sim/stream/checker.hpp"
#include "device/sim/stream/command.hpp"

namespace npu::sim {

inline void validate(const Nop&, OperandChecker&) {}

void validate(const npu_cmd_copy& command, OperandChecker& operands);
void validate(const npu_cmd_fill& command, OperandChecker& operands);
void validate(const npu_cmd_indexed& command, OperandChecker& operands);
void validate(const npu_cmd_decompress& command, OperandChecker& operands);

void validate(const npu_cmd_conv& command, OperandChecker& operands);
void validate(const npu_cmd_matmul& command, OperandChecker& operands);
void validate(const npu_cmd_stream_matmul& command, OperandChecker& operands);
void validate(const npu_cmd_block_matmul& command, OperandChecker& operands);

void validate(const npu_cmd_elementwise& command, OperandChecker& operands);
void validate(const npu_cmd_lookup& command, OperandChecker& operands);
void validate(const npu_cmd_pool& command, OperandChecker& operands);
void validate(const npu_cmd_reduce& command, OperandChecker& operands);
void validate(const npu_cmd_resize& command, OperandChecker& operands);

}  // namespace npu::sim
