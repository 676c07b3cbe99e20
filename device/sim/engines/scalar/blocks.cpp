// SPDX-License-Identifier: MIT
// The vector commands on strided blocks: ELEMENTWISE, CHAIN, LOOKUP and REDUCE.
#include <algorithm>
#include <cstring>
#include <utility>

#include "device/sim/engines/scalar/scalar.hpp"
#include "device/sim/engines/spec.hpp"

namespace npu::sim::scalar {
namespace {

template <typename T>
T operand_at(Sram sram, const npu_operand& operand, const Position& position) {
    return operand.type == NPU_TYPE_NONE
               ? immediate_of<T>(operand)
               : read_operand<T>(sram.at(operand.block, position), operand);
}

template <typename T>
T chain_at(const npu_cmd_chain& command, Sram sram, const Position& position) {
    ChainValues<T> values{};
    for (unsigned i = 0; i < NPU_CHAIN_OPERANDS; ++i) {
        values[i] = operand_at<T>(sram, command.operand[i], position);
    }
    for (unsigned i = 0; i < NPU_CHAIN_CONSTANTS; ++i) {
        values[NPU_CHAIN_OPERANDS + i] = std::bit_cast<T>(command.constant[i]);
    }
    return take_steps({command.step, command.steps}, values);
}

template <typename T>
void reduce_one(const npu_cmd_reduce& command, Sram sram, const Extents& folded,
                const Position& kept) {
    const std::byte* first = sram.at(command.input.block, kept);
    std::byte* output = sram.at(command.output, kept);

    T so_far = command.resume
                   ? read<T>(output)
                   : fold_start(command.reduction, read_operand<T>(first, command.input));
    std::int32_t best_index = 0;
    Position position{};
    for (std::uint32_t index = 0; index < count_of(folded); ++index, advance(position, folded)) {
        const auto offset =
            static_cast<std::ptrdiff_t>(offset_of(command.input.block.stride, position));
        const T next = read_operand<T>(first + offset, command.input);
        if (replaces(command.reduction, so_far, next)) {
            best_index = static_cast<std::int32_t>(index);
        }
        so_far = fold(command.reduction, so_far, next);
    }
    if (finds_index(command.reduction)) {
        write_result(output, command.result, best_index);
    } else {
        write_result(output, command.result, so_far);
    }
}

}  // namespace

void run(const npu_cmd_elementwise& command, Sram sram, Workers& workers) {
    with_compute_type(command.compute_type, [&]<typename T>(T) {
        for_each_position(workers, std::to_array(command.extent), 1, [&](const Position& at) {
            const T a = operand_at<T>(sram, command.operand[0], at);
            const T b = operand_at<T>(sram, command.operand[1], at);
            const T c = operand_at<T>(sram, command.operand[2], at);
            write_result(sram.at(command.output, at), command.result,
                         apply(command.function, a, b, c));
        });
    });
}

void run(const npu_cmd_chain& command, Sram sram, Workers& workers) {
    Extents extents = std::to_array(command.extent);
    const std::uint32_t length = command.sums != 0 ? std::exchange(extents.back(), 1) : 1;
    for_each_position(workers, extents, std::uint64_t{length} * command.steps, [&](Position at) {
        std::byte* output = sram.at(command.output, at);
        if (command.sums != 0) {
            LaneSum sum;
            for (; at.back() < length; ++at.back()) {
                sum.add(chain_at<float>(command, sram, at));
            }
            write_result(output, command.result, sum.total());
        } else if (is_float(command.compute_type)) {
            write_result(output, command.result, chain_at<float>(command, sram, at));
        } else {
            write_result(output, command.result, chain_at<std::int32_t>(command, sram, at));
        }
    });
}

void run(const npu_cmd_lookup& command, Sram sram, Workers& workers) {
    const std::uint32_t size = size_of(command.output_type);
    for_each_position(workers, std::to_array(command.extent), 1, [&](const Position& at) {
        const std::int64_t input = read_integer(sram.at(command.input, at), command.input_type);
        const auto index = std::clamp<std::int64_t>(input - command.first, 0, command.entries - 1);
        std::memcpy(sram.at(command.output, at), sram.at(command.table + index * size), size);
    });
}

void run(const npu_cmd_reduce& command, Sram sram, Workers& workers) {
    const ReducedAxes axes(command);
    with_compute_type(command.compute_type, [&]<typename T>(T) {
        for_each_position(workers, axes.kept, count_of(axes.folded), [&](const Position& kept) {
            reduce_one<T>(command, sram, axes.folded, kept);
        });
    });
}

}  // namespace npu::sim::scalar
