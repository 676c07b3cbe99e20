// SPDX-License-Identifier: MIT
// Operators on the bits of elements, and arithmetic on integers that wraps.
#include "umd/graph/builder.hpp"
#include "umd/graph/control.hpp"
#include "umd/graph/operators/common.hpp"

namespace npu::umd {

namespace {

Value integers_of(const Value& x) {
    refuse_if(!is_plain_integer(x.tensor()), name_of(x.type()));
    return x;
}

Values bitwise_not(const Call& c, const Encoding&) {
    const Value x = c.in();
    if (x.type() == DataType::Bool) {
        return {apply("logical_not", {x})};
    }
    const IntegerRange range = range_of(integers_of(x).type());
    return {apply("bitwise_xor", {x, x.whole(range.min + range.max)})};
}

Values bit_cast(const Call& c, const Encoding& result) {
    const Value x = c.in();
    expect(size_of(x.type()) == size_of(result.type), "{} and {} differ in size", name_of(x.type()),
           name_of(result.type));
    if (is_float(x.type()) == is_float(result.type) &&
        (x.type() == result.type || !is_float(x.type()))) {
        return {cast(x, result.type)};
    }
    const Value sample = c.builder.constant(
        result.type, {}, SharedBytes::own(std::vector<std::byte>(size_of(result.type))));
    return {apply("builtin.copy_bits", {sample, x}, {{"size", size_of(x.type())}})};
}

Values integer_pow(const Call& c, const Encoding&) {
    const Value base = integers_of(c.in(0));
    const Value exponent = integers_of(c.in(1));
    const Shape shape = broadcast_shapes(base.shape(), exponent.shape());
    if (exponent.count() != 1 || !exponent.is_known() || exponent.integers()[0] < 0) {
        const auto spread = [&](const Value& x) {
            return broadcast(cast(x, DataType::Int64), shape);
        };
        return {
            cast(apply("builtin.integer_power", {spread(base), spread(exponent)}), base.type())};
    }
    // Products can be worked out while the graph is built, which arithmetic on shapes needs.
    Value power;
    Value square = base;
    for (std::int64_t bits = exponent.integers()[0]; bits != 0; bits /= 2) {
        if (bits % 2 != 0) {
            power = power ? power * square : square;
        }
        square = bits > 1 ? square * square : square;
    }
    return {broadcast(power ? power : base.whole(1), shape)};
}

// The MAC engine takes at most 16 bits, so the vector engine multiplies, a few columns of `a` at a
// time. Zeros fill up the last of those parts.
Values integer_matmul(const Call& c, const Encoding&) {
    constexpr std::int64_t kMostProducts = 1 << 18;
    const Value a = integers_of(c.in(0));
    const Value b = c.in(1);
    refuse_if(a.type() != b.type(), "integers of two types");
    expect(a.rank() >= 2 && b.rank() >= 2 && a.shape().back() == b.shape()[b.rank() - 2],
           "the shapes {} and {} do not multiply", to_string(a.shape()), to_string(b.shape()));
    const auto batches_of = [](const Value& x) { return dimensions(x.shape(), 0, x.rank() - 2); };
    const Shape batches = broadcast_shapes(batches_of(a), batches_of(b));
    const std::int64_t m = a.shape()[a.rank() - 2];
    const std::int64_t k = a.shape().back();
    const std::int64_t n = b.shape().back();
    const Shape shape = concatenated(batches, {m, n});
    if (k == 0 || element_count(shape) == 0) {
        return {broadcast(a.whole(0), shape)};
    }
    const std::int64_t count = element_count(batches);
    const std::int64_t parts =
        divide_up(k, std::clamp<std::int64_t>(kMostProducts / element_count(shape), 1, k));
    const std::int64_t part = divide_up(k, parts);
    // From [..., k, extent] to [parts, part, count, extent].
    const auto in_parts = [&](const Value& x, std::int64_t extent) {
        const Value each =
            reshaped(broadcast(x, concatenated(batches, {k, extent})), {count, k, extent});
        return reshaped(padded(swapped(each, 0, 1), {0, parts * part - k, 0, 0, 0, 0}),
                        {parts, part, count, extent});
    };
    const auto add_part = [&](const Values& rows, const Values& total) {
        const Value products =
            reshaped(rows[0], {part, count, m, 1}) * reshaped(rows[1], {part, count, 1, n});
        return Pass{{total[0] + reshaped(reduced("sum", products, {0}), shape)}};
    };
    return scan({in_parts(swapped(a), m), in_parts(b, n)}, {broadcast(a.whole(0), shape)},
                add_part);
}

}  // namespace

Operators composite_bits() {
    return {
        composite("bit_cast", "The same bits in the output's type, which has the same size.",
                  {1, 1}, {}, bit_cast),
        composite("bitwise_not", "x with each bit flipped.", {1, 1}, {}, bitwise_not),
        composite("integer_matmul",
                  "Of (a [..., M, K], b [..., K, N]), which have one integer type: their product, "
                  "which wraps. The batches broadcast.",
                  {2, 2}, {}, integer_matmul),
        composite("integer_pow",
                  "a to the power b, which wraps in a's type. A negative b gives 0, unless a is 1 "
                  "or -1.",
                  {2, 2}, {}, integer_pow),
    };
}

}  // namespace npu::umd
