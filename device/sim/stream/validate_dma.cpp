// SPDX-License-Identifier: MIT
#include "device/sim/stream/validate.hpp"

namespace npu::sim {
namespace {

bool in_sram(const npu_dma_operand& operand) {
    return operand.region == NPU_REGION_SRAM;
}

void require_bytes(const __u32 (&extent)[NPU_DIMS], std::uint32_t run) {
    require_work({extent[0], extent[1], extent[2], extent[3], run}, NPU_MAX_DMA_BYTES);
}

}  // namespace

void validate(const npu_cmd_copy& command, OperandChecker& operands) {
    require_zero(command.reserved);
    require(in_sram(command.source) || in_sram(command.destination));
    require_bytes(command.extent, command.run);
    operands.destination(Layout::of(command.destination, command.extent, command.run));
    operands.source(Layout::of(command.source, command.extent, command.run));
}

void validate(const npu_cmd_fill& command, OperandChecker& operands) {
    require_zero(command.reserved);
    require_bytes(command.extent, command.run);
    operands.destination(Layout::of(command.destination, command.extent, command.run));
}

void validate(const npu_cmd_indexed& command, OperandChecker& operands) {
    const bool gather = command.header.opcode == NPU_OP_GATHER;
    require_zero(command.reserved);
    require(in_sram(command.data) && in_sram(command.indices) && command.rows != 0);
    require_one_of(command.index_type, {NPU_TYPE_I32, NPU_TYPE_I64});
    if (command.add_type != NPU_TYPE_NONE) {
        require_element_type(command.add_type);
        require(!gather && command.run % size_of(command.add_type) == 0);
    }
    require_bytes(command.extent, command.run);

    const Layout data = Layout::of(command.data, command.extent, command.run);
    Layout table = Layout::of(command.table, command.extent, command.run);
    table.dimensions[NPU_DIMS] = {command.rows, command.row_stride};
    if (gather) {
        operands.destination(data);
        operands.source(table);
    } else {
        operands.scattered_destination(table);
        operands.source(data);
    }
    operands.source(Layout::of(command.indices, command.extent, size_of(command.index_type)));
}

void validate(const npu_cmd_decompress& command, OperandChecker& operands) {
    require(command.source_size >= NPU_CODE_LANES * sizeof(npu_code_table));
    require_work({command.size}, NPU_MAX_DMA_BYTES);
    require_work({command.source_size}, NPU_MAX_DMA_BYTES);
    operands.destination(Layout::array(command.destination, command.size, 1));
    operands.source({.address = command.offset,
                     .run = command.source_size,
                     .alignment = 1,
                     .region = command.region});
}

}  // namespace npu::sim
