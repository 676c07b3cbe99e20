// SPDX-License-Identifier: MIT
#include "umd/graph/block_weights.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "umd/common/error.hpp"
#include "umd/graph/builder.hpp"
#include "umd/graph/shapes.hpp"

namespace npu::umd {
namespace {

Attributes format_of(const BlockWeights& w) {
    return {{"bits", w.bits}, {"block", w.block}, {"depth", w.depth}};
}

bool is_known(const BlockWeights& w) {
    return w.codes.is_known() && w.scales.is_known() &&
           (!w.zero_points || w.zero_points.is_known());
}

// A known value as a constant that has the same bytes.
Value settled(const Value& x) {
    return !x || x.tensor().is_constant()
               ? x
               : x.builder().constant(x.type(), x.shape(), x.tensor().data);
}

// The first `count` codes of each row, in fields of another width that hold them all.
template <int From, int To>
Value repacked(const Value& codes, std::int64_t count) {
    const std::int64_t pitch = codes.shape().back();
    Shape shape = codes.shape();
    shape.back() = divide_up(count * To, 8);
    const int sign = codes.type() == DataType::Int8 ? 1 << (From - 1) : 0;
    std::vector<std::byte> bytes(element_count(shape));
    const std::byte* from = codes.tensor().data.bytes.data();
    for (std::size_t at = 0; at < bytes.size(); at += shape.back(), from += pitch) {
        for (std::size_t bit = 0, k = 0; k < static_cast<std::size_t>(count); ++k, bit += From) {
            const int field = static_cast<int>(from[bit / 8]) >> bit % 8 & ((1 << From) - 1);
            const int code = ((field ^ sign) - sign) & ((1 << To) - 1);
            bytes[at + k * To / 8] |= static_cast<std::byte>(code << k * To % 8);
        }
    }
    return codes.builder().constant(codes.type(), shape, SharedBytes::own(std::move(bytes)));
}

Value all_zero_points(const BlockWeights& w) {
    if (w.zero_points || w.codes.type() == DataType::Int8) {
        return w.zero_points;
    }
    const std::vector middle(w.scales.count(), static_cast<std::byte>(1 << (w.bits - 1)));
    return w.codes.builder().constant(DataType::UInt8, w.scales.shape(), SharedBytes::own(middle));
}

// Throws unless the operands fit together.
void check(const BlockWeights& w) {
    Builder& builder = w.codes.builder();
    expect(size_of(w.codes.type()) == 1 && w.codes.type() != DataType::Bool,
           "its codes are {}, and not bytes", name_of(w.codes.type()));
    const Builder::Mark start = builder.mark();
    builder.add("dequantize_blocks", {w.codes, w.scales, w.zero_points}, format_of(w));
    builder.undo(start);
}

BlockWeights narrowest(BlockWeights w) {
    const int least = w.codes.type() == DataType::Int8 ? -8 : 0;
    const auto fits = [&](std::byte code) {
        return static_cast<std::uint8_t>(static_cast<int>(code) - least) < 16;
    };
    if (w.bits == 8 && w.codes.is_known() &&
        std::ranges::all_of(w.codes.tensor().data.bytes, fits)) {
        w.zero_points = all_zero_points(w);
        w.codes = repacked<8, 4>(w.codes, w.depth);
        w.bits = 4;
    }
    return w;
}

}  // namespace

Value block_product(const Value& x, const BlockWeights& weights, const Value& bias,
                    DataType result) {
    check(weights);
    if (!is_known(weights) || weights.codes.count() == 0) {
        return apply("matmul", {x, swapped(dequantized(weights)), bias}, {}, result);
    }
    BlockWeights w = narrowest(weights);
    if (w.bits == 2) {
        w.zero_points = all_zero_points(w);
        w.codes = repacked<2, 4>(w.codes, w.depth);
        w.bits = 4;
    }
    return apply("blockwise_linear",
                 {x, settled(w.codes), settled(w.scales), settled(w.zero_points), bias},
                 format_of(w), result);
}

Value block_rows(const BlockWeights& weights, const Value& indices, std::size_t axis,
                 DataType result) {
    check(weights);
    expect(axis + 1 < weights.codes.rank(), "it gathers along the axis of its blocks");
    const BlockWeights w = narrowest(weights);
    const auto rows = [&](const Value& table) {
        return table ? gathered(table, axis, indices) : table;
    };
    return apply("dequantize_blocks", {rows(w.codes), rows(w.scales), rows(w.zero_points)},
                 format_of(w), result);
}

Value dequantized(const BlockWeights& weights, DataType result) {
    check(weights);
    const BlockWeights w = narrowest(weights);
    return apply("dequantize_blocks", {w.codes, w.scales, w.zero_points}, format_of(w), result);
}

BlockWeights block_weights_of(Builder& builder, const Node& node) {
    const Call c{builder, node};
    return {c.in(0),
            c.in(1),
            c.in(2),
            c.attributes().integer("bits"),
            c.attributes().integer("block"),
            c.attributes().integer("depth")};
}

Value unpacked(const Value& codes, std::int64_t bits, std::int64_t count) {
    expect(
        codes.rank() > 0 && size_of(codes.type()) == 1 && count * bits <= 8 * codes.shape().back(),
        "{} of shape {} does not hold {} codes of {} bits in a row", name_of(codes.type()),
        codes.shape(), count, bits);
    if (bits == 8) {
        return sliced(codes, codes.rank() - 1, 0, count);
    }
    refuse_if(!codes.is_known(), "packed numbers that are known only at run time");
    return bits == 4 ? repacked<4, 8>(codes, count) : repacked<2, 8>(codes, count);
}

}  // namespace npu::umd
