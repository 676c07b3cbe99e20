// SPDX-License-Identifier: MIT
#include "umd/compiler/lower/blockwise.hpp"

#include <algorithm>
#include <numeric>

#include "umd/compiler/lower/mac_kernel.hpp"
#include "umd/compiler/lower/vector_math.hpp"
#include "umd/graph/elements.hpp"

namespace npu::umd {
namespace {

// Longer blocks are cut, since a sum can be cut only between two.
constexpr std::int64_t kLongestBlock = 256;

int middle_of(DataType codes, std::int64_t bits) {
    return codes == DataType::UInt8 ? 1 << (bits - 1) : 0;
}

// From [rows, bytes] to [rows, codes].
View unpack(Lowering& l, const View& bytes, int bits) {
    const VectorMath i32(l, DataType::Int32);
    const int count = 8 / bits;
    const View codes = l.temporary(bytes.type, {bytes.shape[0], bytes.shape[1] * count});
    for (int i = 0; i < count; ++i) {
        const View place = codes.sliced(1, i, bytes.shape[1], count);
        if (bytes.type == DataType::Int8) {
            const View top = i32(NPU_FN_SHIFT_LEFT, {bytes, 32 - bits * (i + 1)});
            i32.into(place, NPU_FN_SHIFT_RIGHT, {top, 32 - bits}, plain_result(bytes.type));
        } else {
            const View low = i32(NPU_FN_SHIFT_RIGHT, {bytes, bits * i});
            i32.into(place, NPU_FN_AND, {low, (1 << bits) - 1}, plain_result(bytes.type));
        }
    }
    return codes;
}

std::int64_t device_block(std::int64_t block, std::int64_t depth) {
    std::int64_t part = std::min(block, kLongestBlock);
    while (block < depth && block % part != 0) {
        --part;
    }
    return part;
}

// [1 or 2, blocks of `part`, N]: the scales, and the offsets if a zero point is not the middle.
View factor_table(Lowering& l, std::int64_t part) {
    const std::int64_t channels = l.input(1).shape[0];
    const std::int64_t block = l.attributes().integer("block");
    const std::int64_t blocks = l.input(2).shape[1];
    const std::int64_t parts = divide_up(l.attributes().integer("depth"), part);
    const auto middle =
        static_cast<float>(middle_of(l.input(1).type, l.attributes().integer("bits")));
    const std::vector<float> scales = real_values(l.input(2));
    const std::vector<float> zeros =
        l.has_input(3) ? real_values(l.input(3)) : std::vector<float>();
    const bool has_offsets = std::ranges::count(zeros, middle) != std::ssize(zeros);

    const Shape shape{has_offsets ? 2 : 1, parts, channels};
    std::vector<float> table(element_count(shape));
    for (std::int64_t p = 0, to = 0; p < parts; ++p) {
        for (std::int64_t from = p * part / block; from < channels * blocks; from += blocks, ++to) {
            table[to] = scales[from];
            if (has_offsets) {
                table[parts * channels + to] = (middle - zeros[from]) * scales[from];
            }
        }
    }
    const DataType type = has_offsets ? DataType::Float32 : l.input(2).type;
    return l.constant(type, shape, pack_reals(type, table));
}

}  // namespace

void lower_dequantize_blocks(Lowering& l) {
    const VectorMath f(l, DataType::Float32);
    const auto bits = static_cast<int>(l.attributes().integer("bits"));
    const std::int64_t depth = l.attributes().integer("depth");
    const std::int64_t block = l.attributes().integer("block");
    const std::int64_t rows = element_count(l.output().shape) / depth;
    const auto matrix = [&](std::size_t i) {
        return l.reshaped(l.in(i), {rows, l.input(i).shape.back()});
    };
    const View codes = bits == 8 ? matrix(0) : unpack(l, matrix(0), bits);
    const View result = l.temporary(l.output().type, {rows, depth});
    const auto add_blocks = [&](std::int64_t first, std::int64_t count, std::int64_t length) {
        const auto values = [&](const View& all) {
            return *all.sliced(1, first * block, count * length).reshaped({rows, count, length});
        };
        const auto factors = [&](std::size_t i) {
            return matrix(i).sliced(1, first, count).with_axis(2);
        };
        const Term steps = l.has_input(2) ? f(NPU_FN_SUB, {values(codes), factors(2)})
                                          : Term(values(codes), middle_of(codes.type, bits));
        f.into(values(result), NPU_FN_MUL, {steps, factors(1)}, plain_result(result.type));
    };
    if (depth >= block) {
        add_blocks(0, depth / block, block);
    }
    if (depth % block != 0) {
        add_blocks(depth / block, 1, depth % block);
    }
    l.set_out(l.reshaped(result, l.output().shape));
}

void lower_blockwise_linear(Lowering& l) {
    const VectorMath f(l, DataType::Float32);
    const std::int64_t bits = l.attributes().integer("bits");
    const std::int64_t depth = l.attributes().integer("depth");
    const std::int64_t block = device_block(l.attributes().integer("block"), depth);
    const Shape shape{element_count(l.input().shape) / depth, l.input(1).shape[0]};
    const View input = l.reshaped(l.in(), {shape[0], depth});
    const View factors = factor_table(l, block);
    const std::optional<View> place = l.out().reshaped(shape);
    const View output = place ? *place : l.temporary(l.output().type, shape);
    View bias = l.has_input(4) ? l.reshaped(l.in(4), {shape[1]}) : View();
    bias = !bias.present() || bias.type == DataType::Float32 ? bias : f(NPU_FN_MOVE, {bias});

    const kernel::Codes codes{bits, block};
    const std::int64_t granules = divide_up(depth, codes.granule());
    const std::int64_t parts = divide_up(granules, kMostTerms / codes.granule());
    const std::int64_t step = divide_up(granules, parts) * codes.granule();
    const auto add_part = [&](std::int64_t begin, const View& sums) {
        const std::int64_t count = std::min(step, depth - begin);
        l.add(
            kernel::MatMul{{DataType::Float32, 0, 0, plain_result(sums.type), {}, codes}},
            {input.sliced(1, begin, count),
             l.in(1).sliced(1, begin * bits / 8, divide_up(count * bits, 8)),
             begin == 0 ? bias : View(), factors.sliced(1, begin / block, divide_up(count, block))},
            sums);
    };
    View total = step >= depth ? output : l.temporary(DataType::Float32, shape);
    add_part(0, total);
    for (std::int64_t begin = step; begin < depth; begin += step) {
        const View sums = l.temporary(DataType::Float32, shape);
        add_part(begin, sums);
        const View next = begin + step >= depth ? output : l.temporary(DataType::Float32, shape);
        f.into(next, NPU_FN_ADD, {total, sums}, plain_result(next.type));
        total = next;
    }
    if (!place) {
        l.copy(l.reshaped(output, l.output().shape), l.out());
    }
}

}  // namespace npu::umd
