// SPDX-License-Identifier: MIT
// Valid commands on dense operands at fixed addresses, for tests to adjust.
#pragma once

#include <gtest/gtest.h>
#include <hw/commands.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

#include "device/sim/engines/spec.hpp"
#include "tests/device/engines/rig.hpp"

namespace npu::test {

using sim::ElementType;
using sim::size_of;

using U8 = std::vector<std::uint8_t>;
using I8 = std::vector<std::int8_t>;
using U16 = std::vector<std::uint16_t>;
using I16 = std::vector<std::int16_t>;
using U32 = std::vector<std::uint32_t>;
using I32 = std::vector<std::int32_t>;
using I64 = std::vector<std::int64_t>;
using F32 = std::vector<float>;

// SRAM addresses, 128 KiB apart.
inline constexpr std::uint32_t kA = 0x20000;
inline constexpr std::uint32_t kB = 0x40000;
inline constexpr std::uint32_t kC = 0x60000;
inline constexpr std::uint32_t kD = 0x80000;
inline constexpr std::uint32_t kOut = 0xa0000;

inline std::int32_t bits(float value) {
    return std::bit_cast<std::int32_t>(value);
}

inline npu_scale fixed_scale(std::int32_t multiplier, std::uint8_t left, std::uint8_t right) {
    return {.fixed = {multiplier, left, right}};
}

inline npu_scale real_scale(double value) {
    return {.real = std::bit_cast<std::uint64_t>(value)};
}

// Clamps to the type's range and no more.
inline npu_result result_of(ElementType type) {
    if (sim::is_float(type)) {
        return {.min = bits(-INFINITY), .max = bits(INFINITY), .type = type};
    }
    return {.min = sim::range_of(type).min, .max = sim::range_of(type).max, .type = type};
}

inline npu_dma_operand in_sram(std::uint64_t address) {
    return {.region = NPU_REGION_SRAM, .offset = address};
}

inline npu_dma_operand in_memory(std::uint64_t offset) {
    return {.region = 0, .offset = offset};
}

inline npu_cmd_header nop(std::uint32_t tag = 0) {
    return header<npu_cmd_header>(NPU_OP_NOP, tag);
}

inline npu_cmd_copy copy(const npu_dma_operand& from, const npu_dma_operand& to,
                         std::uint32_t run) {
    return {header<npu_cmd_copy>(NPU_OP_COPY), {1, 1, 1, 1}, run, 0, from, to};
}

inline npu_cmd_fill fill(const npu_dma_operand& to, std::uint32_t run, std::uint64_t pattern = 0) {
    return {header<npu_cmd_fill>(NPU_OP_FILL), {1, 1, 1, 1}, run, 0, pattern, to};
}

// With the data at kA, and int32 indices at kB.
inline npu_cmd_indexed indexed(npu_opcode opcode, const npu_dma_operand& table, std::uint32_t rows,
                               std::uint32_t run, std::uint32_t count) {
    return {.header = header<npu_cmd_indexed>(opcode),
            .extent = {1, 1, 1, count},
            .run = run,
            .rows = rows,
            .row_stride = run,
            .table = table,
            .data = {NPU_REGION_SRAM, 0, kA, {0, 0, 0, run}},
            .indices = {NPU_REGION_SRAM, 0, kB, {0, 0, 0, 4}},
            .index_type = NPU_TYPE_I32};
}

// From the start of memory to kOut.
inline npu_cmd_decompress decompress(std::uint32_t source_size, std::uint32_t size) {
    return {header<npu_cmd_decompress>(NPU_OP_DECOMPRESS), 0, 0, source_size, kOut, size};
}

struct Shape {
    std::uint32_t height;
    std::uint32_t width;
    std::uint32_t channels;
};

inline npu_feature_map map(std::uint32_t address, Shape shape, ElementType type) {
    const std::uint32_t pixel = shape.channels * size_of(type);
    return {address, shape.height, shape.width, shape.channels, shape.width * pixel, pixel};
}

inline npu_window window(std::uint16_t size, std::uint16_t stride = 1, std::uint16_t pad = 0) {
    return {size, size, stride, stride, 1, 1, pad, pad};
}

// With the weights at kB in `row` elements a row, and the accumulators as the result.
inline npu_mac mac(ElementType type, npu_weight_layout layout, std::uint32_t row) {
    const ElementType sums = sim::is_float(type) ? NPU_TYPE_F32 : NPU_TYPE_I32;
    return {.weights = {kB, row * size_of(type), 0, type, static_cast<std::uint8_t>(layout)},
            .result = result_of(sums),
            .partial = NPU_SRAM_NONE,
            .bias = NPU_SRAM_NONE,
            .scales = NPU_SRAM_NONE,
            .input_type = type,
            .accumulator_type = sums};
}

// These and the rest go from kA to kOut.
inline npu_cmd_conv conv(npu_opcode opcode, Shape in, Shape out, npu_window taps,
                         ElementType type) {
    return {header<npu_cmd_conv>(opcode), map(kA, in, type), map(kOut, out, NPU_TYPE_I32), taps,
            opcode == NPU_OP_CONV
                ? mac(type, NPU_WEIGHTS_NK, taps.height * taps.width * in.channels)
                : mac(type, NPU_WEIGHTS_KN, out.channels)};
}

inline npu_cmd_matmul matmul(std::uint32_t m, std::uint32_t n, std::uint32_t k, ElementType type) {
    return {.header = header<npu_cmd_matmul>(NPU_OP_MATMUL),
            .batches = 1,
            .m = m,
            .n = n,
            .k = k,
            .input = {kA, k * size_of(type), m * k * size_of(type)},
            .output = {kOut, n * 4, m * n * 4},
            .mac = mac(type, NPU_WEIGHTS_NK, k)};
}

inline npu_block row(std::uint32_t address, ElementType type) {
    return {address, {0, 0, 0, static_cast<std::int32_t>(size_of(type))}};
}

inline npu_operand operand(std::uint32_t address, ElementType type) {
    return {.block = row(address, type), .type = type};
}

inline npu_operand immediate(std::int64_t value) {
    return {.block = {NPU_SRAM_NONE}, .immediate = value};
}

// With the operands at kA, kB and kC.
inline npu_cmd_elementwise elementwise(npu_function function, unsigned operands,
                                       std::uint32_t count, ElementType type) {
    npu_cmd_elementwise command{.header = header<npu_cmd_elementwise>(NPU_OP_ELEMENTWISE),
                                .extent = {1, 1, 1, count},
                                .output = row(kOut, type),
                                .function = static_cast<std::uint8_t>(function),
                                .compute_type = type,
                                .result = result_of(type)};
    for (unsigned i = 0; i < operands; ++i) {
        command.operand[i] = operand(kA + i * (kB - kA), type);
    }
    return command;
}

inline npu_cmd_elementwise convert(std::uint32_t count, ElementType from, ElementType compute,
                                   ElementType to) {
    npu_cmd_elementwise command = elementwise(NPU_FN_MOVE, 0, count, compute);
    command.operand[0] = operand(kA, from);
    command.output = row(kOut, to);
    command.result = result_of(to);
    return command;
}

// The numbers of a chain's values.
constexpr __u8 constant(unsigned index) {
    return NPU_CHAIN_OPERANDS + index;
}

constexpr __u8 step(unsigned index) {
    return NPU_CHAIN_FIRST_RESULT + index;
}

// Of dense rows, with the operands at kA and kB.
inline npu_cmd_chain chain(std::uint32_t rows, std::uint32_t columns, ElementType type,
                           std::initializer_list<npu_chain_step> steps) {
    const auto matrix = [&](std::uint32_t address) {
        return npu_block{address, {0, 0, static_cast<std::int32_t>(4 * columns), 4}};
    };
    npu_cmd_chain command{
        .header = header<npu_cmd_chain>(NPU_OP_CHAIN),
        .extent = {1, 1, rows, columns},
        .operand = {{.block = matrix(kA), .type = type}, {.block = matrix(kB), .type = type}},
        .output = matrix(kOut),
        .steps = static_cast<__u8>(steps.size()),
        .compute_type = type,
        .result = result_of(type)};
    std::ranges::copy(steps, command.step);
    return command;
}

// With the table at kB.
inline npu_cmd_lookup lookup(std::uint32_t count, ElementType from, ElementType to,
                             std::uint32_t entries, std::int32_t first) {
    return {header<npu_cmd_lookup>(NPU_OP_LOOKUP),
            {1, 1, 1, count},
            row(kA, from),
            row(kOut, to),
            kB,
            entries,
            first,
            from,
            to};
}

inline npu_cmd_pool pool(npu_pool_kind kind, Shape in, Shape out, npu_window taps,
                         ElementType type) {
    return {header<npu_cmd_pool>(NPU_OP_POOL),
            map(kA, in, type),
            map(kOut, out, type),
            taps,
            result_of(type),
            type,
            static_cast<std::uint8_t>(kind)};
}

// Folds each row of a matrix.
inline npu_cmd_reduce reduce(npu_reduction reduction, std::uint32_t rows, std::uint32_t columns,
                             ElementType type) {
    const auto size = static_cast<std::int32_t>(size_of(type));
    return {.header = header<npu_cmd_reduce>(NPU_OP_REDUCE),
            .extent = {1, 1, rows, columns},
            .input = {.block = {kA, {0, 0, static_cast<std::int32_t>(columns) * size, size}},
                      .type = type},
            .output = {kOut, {0, 0, size, 0}},
            .reduction = static_cast<std::uint8_t>(reduction),
            .compute_type = type,
            .axes = 1 << 3,
            .result = result_of(type)};
}

// With the rows' taps at kB and the columns' at kC.
inline npu_cmd_resize resize(npu_resize_mode mode, Shape in, Shape out, ElementType type) {
    return {header<npu_cmd_resize>(NPU_OP_RESIZE),
            map(kA, in, type),
            map(kOut, out, type),
            kB,
            kC,
            0,
            0,
            type,
            static_cast<std::uint8_t>(mode)};
}

// Each test of a suite derived from this runs on the scalar engines and on the tuned ones.
class EngineTest : public testing::TestWithParam<bool> {
protected:
    // Runs a command that must not fault, and returns what is then at kOut.
    template <typename Vector, typename Descriptor>
    Vector output(const Descriptor& command, std::size_t count) {
        EXPECT_EQ(rig.run(command).code, NPU_FAULT_NONE);
        return rig.get<typename Vector::value_type>(kOut, count);
    }

    Rig rig{GetParam() ? tuned(2) : kScalar};
};

#define NPU_ENGINE_SUITE(Suite)                        \
    INSTANTIATE_TEST_SUITE_P(, Suite, testing::Bool(), \
                             [](const auto& test) { return test.param ? "tuned" : "scalar"; })

}  // namespace npu::test
