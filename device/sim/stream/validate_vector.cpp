// SPDX-License-Identifier: MIT
#include "device/sim/engines/geometry.hpp"
#include "device/sim/engines/spec.hpp"
#include "device/sim/stream/validate.hpp"

namespace npu::sim {
namespace {

void require_compute_type(ElementType type) {
    require_one_of(type, {NPU_TYPE_I32, NPU_TYPE_I64, NPU_TYPE_F32});
}

void require_elements(const __u32 (&extent)[NPU_DIMS]) {
    require_work({extent[0], extent[1], extent[2], extent[3]}, NPU_MAX_VECTOR_WORK);
}

void require_immediate(const npu_operand& operand) {
    npu_operand rest = operand;
    rest.block.address = 0;
    rest.immediate = 0;
    require_zero(rest);
}

void require_block_operand(const npu_operand& operand, ElementType compute_type) {
    require_zero(operand.reserved);
    require_zero(operand.immediate);
    require_element_type(operand.type);
    require_scale(operand.rounding, operand.scale);
    if (is_float(operand.type)) {
        require(compute_type == NPU_TYPE_F32 && operand.zero_point == 0 &&
                operand.rounding == NPU_ROUND_NONE);
    }
}

void require_steps(const npu_cmd_chain& chain) {
    require(chain.steps != 0 && chain.steps <= NPU_CHAIN_STEPS);
    for (unsigned i = 0; i < chain.steps; ++i) {
        const unsigned used = arity(chain.step[i].function, chain.compute_type);
        require(used != 0);
        for (unsigned j = 0; j < std::size(chain.step[i].value); ++j) {
            const unsigned value = chain.step[i].value[j];
            const bool exists = value < NPU_CHAIN_OPERANDS
                                    ? chain.operand[value].type != NPU_TYPE_NONE
                                    : value < NPU_CHAIN_FIRST_RESULT + i;
            require(j < used ? exists : value == 0);
        }
    }
    for (const npu_chain_step& unused : std::span(chain.step).subspan(chain.steps)) {
        require_zero(unused);
    }
}

}  // namespace

void validate(const npu_cmd_elementwise& command, OperandChecker& operands) {
    require_zero(command.reserved);
    require_compute_type(command.compute_type);
    const unsigned used = arity(command.function, command.compute_type);
    require(used != 0);
    for (unsigned i = 0; i < std::size(command.operand); ++i) {
        const npu_operand& operand = command.operand[i];
        if (i >= used) {
            require_zero(operand);
        } else if (operand.block.address == NPU_SRAM_NONE) {
            require_immediate(operand);
        } else {
            require_block_operand(operand, command.compute_type);
        }
    }
    require_result(command.result, is_float(command.compute_type));
    require_elements(command.extent);

    const Layout output = Layout::of(command.output, command.extent, command.result.type);
    operands.destination(output);
    for (const npu_operand& operand : command.operand) {
        if (operand.type != NPU_TYPE_NONE) {
            const Layout input = Layout::of(operand.block, command.extent, operand.type);
            operands.source(input, input.coincides_with(output));
        }
    }
}

void validate(const npu_cmd_chain& command, OperandChecker& operands) {
    require_zero(command.reserved);
    require_one_of(command.compute_type, {NPU_TYPE_I32, NPU_TYPE_F32});
    require(command.sums == 0 || (command.sums == 1 && is_float(command.compute_type) &&
                                  command.output.stride[NPU_DIMS - 1] == 0));
    require_steps(command);
    require_result(command.result, is_float(command.compute_type));
    require_elements(command.extent);

    Extents stored = std::to_array(command.extent);
    stored.back() = command.sums != 0 ? 1 : stored.back();
    const Layout output = Layout::of(command.output, stored, command.result.type);
    operands.destination(output);
    for (const npu_operand& operand : command.operand) {
        if (operand.type == NPU_TYPE_NONE) {
            require_zero(operand);
            continue;
        }
        require_block_operand(operand, command.compute_type);
        const Layout input = Layout::of(operand.block, command.extent, operand.type);
        operands.source(input, input.coincides_with(output));
    }
}

void validate(const npu_cmd_lookup& command, OperandChecker& operands) {
    require_zero(command.reserved);
    require_element_type(command.input_type);
    require(!is_float(command.input_type) && command.input_type != NPU_TYPE_I64);
    require_element_type(command.output_type);
    require_elements(command.extent);

    const Layout output = Layout::of(command.output, command.extent, command.output_type);
    const Layout input = Layout::of(command.input, command.extent, command.input_type);
    operands.destination(output);
    operands.source(input, input.coincides_with(output));
    operands.source(Layout::array(command.table, command.entries, size_of(command.output_type)));
}

void validate(const npu_cmd_pool& command, OperandChecker& operands) {
    const npu_feature_map& output = command.output;
    require_zero(command.reserved);
    require_one_of(command.kind, {NPU_POOL_MAX, NPU_POOL_AVERAGE});
    require_one_of(command.input_type, {NPU_TYPE_U8, NPU_TYPE_I8, NPU_TYPE_I16, NPU_TYPE_F16,
                                        NPU_TYPE_BF16, NPU_TYPE_F32});
    require(command.input.channels == output.channels);
    require_window(command.window);
    require_result(command.result, is_float(command.input_type));
    require_work(
        {output.height, output.width, output.channels, command.window.height, command.window.width},
        NPU_MAX_VECTOR_WORK);

    operands.destination(Layout::of(output, command.result.type));
    operands.source(Layout::of(command.input, command.input_type));
}

void validate(const npu_cmd_reduce& command, OperandChecker& operands) {
    require_compute_type(command.compute_type);
    require(command.reduction <= NPU_REDUCE_ARG_MAX && command.axes < (1U << NPU_DIMS));
    const bool by_index = finds_index(command.reduction);
    require(command.resume == 0 ||
            (command.resume == 1 && !by_index && command.result.type == command.compute_type));
    require_block_operand(command.input, command.compute_type);
    require_result(command.result, is_float(command.compute_type) && !by_index);
    const ReducedAxes axes(command);
    for (int d = 0; d < NPU_DIMS; ++d) {
        require(axes.folded[d] == 1 || command.output.stride[d] == 0);
    }
    require_elements(command.extent);

    operands.destination(Layout::of(command.output, axes.kept, command.result.type));
    operands.source(Layout::of(command.input.block, command.extent, command.input.type));
}

void validate(const npu_cmd_resize& command, OperandChecker& operands) {
    const npu_feature_map& output = command.output;
    require_zero(command.reserved);
    require_element_type(command.type);
    require_one_of(command.mode, {NPU_RESIZE_NEAREST, NPU_RESIZE_FIXED, NPU_RESIZE_FLOAT});
    require(command.mode != NPU_RESIZE_FIXED || !is_float(command.type));
    require(command.input.channels == output.channels);
    require_work({output.height, output.width, output.channels}, NPU_MAX_VECTOR_WORK);

    const auto taps = [](std::uint32_t address, std::uint64_t count) {
        return Layout{address, count * sizeof(npu_resize_tap), alignof(npu_resize_tap)};
    };
    operands.destination(Layout::of(output, command.type));
    operands.source(Layout::of(command.input, command.type));
    operands.source(taps(command.rows, output.height));
    operands.source(taps(command.columns, output.width));
}

}  // namespace npu::sim
