// SPDX-License-Identifier: MIT
// Exact products of plain 8-bit integers, less zero points that may be known only at run time.
//
// The MAC engine takes off one zero point for each operand, which is part of its command. What is
// left of them, ra and rb, comes out of the sum, exactly since int32 wraps:
//
//     sum((a - ra) * (b - rb)) = sum(a * b) - ra * sum(b) - rb * (sum(a) - K * ra)
#include <fmt/ranges.h>

#include <numeric>

#include "umd/graph/builder.hpp"
#include "umd/graph/operators/common.hpp"

namespace npu::umd {
namespace {

constexpr DataType kSums = DataType::Int32;

struct Factor {
    Value steps;  // with the zero point that the engine takes off
    Value rest;   // of the zero points, as int32; absent if that is all
};

// `middle` is the zero point to give the engine if the true ones are not one known number.
Factor factor_of(const Value& x, const Value& zero_points, std::int32_t middle) {
    refuse_if(!has_type(x.tensor(), {DataType::UInt8, DataType::Int8}), name_of(x.type()));
    expect(!zero_points || (zero_points.type() == x.type() && zero_points.count() > 0 &&
                            broadcast_shapes(zero_points.shape(), x.shape()) == x.shape()),
           "its zero points do not fit an operand of shape {}", x.shape());
    const auto less = [&](std::int64_t zero) {
        return relabelled(x, {{1}, {static_cast<std::int32_t>(zero)}});
    };
    if (!zero_points) {
        return {less(0)};
    }
    if (zero_points.is_known()) {
        const Integers values = zero_points.integers();
        if (std::ranges::count(values, values[0]) == std::ssize(values)) {
            return {less(values[0])};
        }
    }
    const Value rest = cast(zero_points, kSums);
    return {less(middle), middle == 0 ? rest : rest - rest.whole(middle)};
}

// Hosts multiply unsigned inputs by signed weights fastest.
Factor input_of(const Value& x, const Value& zero_points) {
    return factor_of(x, zero_points, x.type() == DataType::Int8 ? -128 : 0);
}

Factor weights_of(const Value& x, const Value& zero_points) {
    return factor_of(x, zero_points, x.type() == DataType::UInt8 ? 128 : 0);
}

Value ones(Builder& builder, const Shape& shape) {
    const Value one = builder.integers({1}, DataType::Int8);
    return relabelled(broadcast(one, shape), {{1}, {0}});
}

// The sum of each column of a matrix, or with `of_rows` of each row, less its zero point.
template <typename T>
Value known_sums(const Value& matrix, bool of_rows) {
    const std::int64_t rows = matrix.shape()[0];
    const std::int64_t columns = matrix.count() / rows;
    const auto* row = reinterpret_cast<const T*>(matrix.tensor().data.bytes.data());
    const auto zero_point = static_cast<std::uint32_t>(matrix.quantization().zero_point());
    std::vector<std::uint32_t> sums(
        of_rows ? rows : columns,
        0 - zero_point * static_cast<std::uint32_t>(of_rows ? columns : rows));
    for (std::int64_t r = 0; r < rows; ++r, row += columns) {
        if (of_rows) {
            sums[r] = std::accumulate(row, row + columns, sums[r]);
        } else {
            std::transform(sums.begin(), sums.end(), row, sums.begin(), std::plus());
        }
    }
    return matrix.builder().integers({sums.begin(), sums.end()}, kSums);
}

Value known_sums(const Value& matrix, bool of_rows) {
    return matrix.type() == DataType::Int8 ? known_sums<std::int8_t>(matrix, of_rows)
                                           : known_sums<std::uint8_t>(matrix, of_rows);
}

// [..., M, 1]
Value row_sums(const Value& a) {
    return apply("fully_connected", {a, ones(a.builder(), {1, a.shape().back()})}, {}, kSums);
}

// [..., 1, N], or [N].
Value column_sums(const Value& b) {
    if (b.rank() == 2 && b.is_known()) {
        return known_sums(b, false);
    }
    return apply("batch_matmul", {ones(b.builder(), {1, b.shape()[b.rank() - 2]}), b}, {}, kSums);
}

Value negated(const Value& x) {
    return x.whole(0) - x;
}

Value product(const Factor& a, const Factor& b) {
    const Value correction = a.rest ? column_sums(b.steps) * negated(a.rest) : Value();
    const bool is_layer = b.steps.rank() == 2 && b.steps.is_fixed();
    const bool is_bias = is_layer && a.rest && a.rest.count() == 1;
    Value sums = is_layer
                     ? apply("fully_connected",
                             {a.steps, swapped(b.steps), is_bias ? correction : Value()}, {}, kSums)
                     : apply("batch_matmul", {a.steps, b.steps}, {}, kSums);
    if (correction && !is_bias) {
        sums = sums + correction;
    }
    if (!b.rest) {
        return sums;
    }
    const Value rows = row_sums(a.steps);
    return sums - b.rest * (a.rest ? rows - a.rest * rows.whole(a.steps.shape().back()) : rows);
}

Values byte_matmul(const Call& c, const Encoding&) {
    expect(c.in(0).rank() > 0 && c.in(1).rank() > 0, "it multiplies a number without axes");
    const Value a = c.in(0).rank() == 1 ? reshaped(c.in(0), {1, c.in(0).count()}) : c.in(0);
    const Value b = c.in(1).rank() == 1 ? reshaped(c.in(1), {c.in(1).count(), 1}) : c.in(1);
    expect(a.shape().back() == b.shape()[b.rank() - 2], "the shapes {} and {} do not fit",
           a.shape(), b.shape());
    const auto varies = [](const Value& x, std::size_t from_end) {
        return x && x.rank() >= from_end && x.shape()[x.rank() - from_end] != 1;
    };
    expect(!varies(c.in(2), 1) && !varies(c.in(3), 2), "its zero points vary along the sum");
    Shape shape = broadcast_shapes(dimensions(a.shape(), 0, a.rank() - 2),
                                   dimensions(b.shape(), 0, b.rank() - 2));
    if (c.in(0).rank() > 1) {
        shape.push_back(a.shape()[a.rank() - 2]);
    }
    if (c.in(1).rank() > 1) {
        shape.push_back(b.shape().back());
    }
    if (a.count() == 0 || b.count() == 0) {
        return {broadcast(reshaped(c.builder.integers({0}, kSums), {}), shape)};
    }
    return {reshaped(product(input_of(a, c.in(2)), weights_of(b, c.in(3))), shape)};
}

// The sum of each output channel's weights.
Value filter_sums(const Value& weights) {
    const std::int64_t channels = weights.shape()[0];
    if (size_of(weights.type()) == 1 && weights.is_known()) {
        return known_sums(weights, true);
    }
    return reshaped(row_sums(reshaped(weights, {channels, weights.count() / channels})),
                    {channels});
}

Values byte_convolution(const Call& c, const Encoding&) {
    const std::size_t rank = c.in().rank();
    expect(rank >= 3 && c.in(1).rank() == rank && c.in(1).count() > 0,
           "weights of shape {} do not fit an input of shape {}", c.in(1).shape(), c.in().shape());
    expect(!c.in(2) || c.in(2).count() == 1, "its input has several zero points");
    const Value zero_point = c.in(2) ? reshaped(c.in(2), {}) : Value();
    Factor x = input_of(c.in(), zero_point);
    Factor w = weights_of(c.in(1), c.in(3) ? along(c.in(3), 0, rank) : Value());
    if (w.rest) {
        const Value steps = cast(c.in(1), kSums) - cast(along(c.in(3), 0, rank), kSums);
        w.steps = relabelled(cast(steps, DataType::Int16), {{1}, {0}});
    }
    if (!x.rest) {
        return {apply("convolution", {x.steps, w.steps}, c.attributes(), kSums)};
    }
    // The engine's own padding would be of the wrong zero point.
    Attributes attributes = c.attributes();
    const Integers none(2 * (rank - 2));
    const Integers border = concatenated(Integers(4), attributes.integers("padding", none));
    attributes.set("padding", none);
    x.steps = relabelled(padded(c.in(), border, zero_point), x.steps.quantization());
    const Value bias = filter_sums(w.steps) * negated(x.rest);
    return {apply("convolution", {x.steps, w.steps, bias}, attributes, kSums)};
}

}  // namespace

Operators composite_integer_products() {
    return {
        composite(
            "byte_convolution",
            "Of (8-bit x, 8-bit weights, zero point of x?, zero points of the output "
            "channels?): the exact int32 sums of their `convolution`.",
            {2, 4},
            {omissible("strides", List), omissible("dilations", List), omissible("padding", List)},
            byte_convolution),
        composite("byte_matmul",
                  "Of (8-bit a, 8-bit b, zero points of a's rows?, zero points of b's columns?): "
                  "the exact int32 sums of their `matmul`. The zero points broadcast.",
                  {2, 4}, {}, byte_matmul),
    };
}

}  // namespace npu::umd
