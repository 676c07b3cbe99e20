// SPDX-License-Identifier: MIT
// The parts of a transformer.
#include <cfloat>

#include "umd/graph/builder.hpp"
#include "umd/graph/operators/common.hpp"

namespace npu::umd {

namespace {

// The heads that share a key or a value are more rows of one product.
Value product_by_group(const Value& rows, const Value& matrices) {
    const auto heads_of = [](const Value& x) { return x.rank() < 3 ? 1 : x.shape()[x.rank() - 3]; };
    const std::int64_t heads = heads_of(rows);
    const std::int64_t groups = heads_of(matrices);
    if (matrices.rank() < 3 || groups == 0 || heads <= groups || heads % groups != 0) {
        return apply("matmul", {rows, matrices}, {}, DataType::Float32);
    }
    const std::int64_t each = rows.shape()[rows.rank() - 2];
    const auto regrouped = [&](const Value& x, std::int64_t count) {
        return reshaped(x, concatenated(dimensions(x.shape(), 0, x.rank() - 3),
                                        {count, heads / count * each, x.shape().back()}));
    };
    return regrouped(apply("matmul", {regrouped(rows, groups), matrices}, {}, DataType::Float32),
                     heads);
}

Value masked(const Call& c, Value scores) {
    if (c.attributes().flag("causal")) {
        // In floats and at the scores' shape, the comparison joins their chain, and no mask exists.
        const auto places = [&](std::int64_t axis) {
            const std::int64_t count = scores.shape()[resolve_axis(axis, scores.rank())];
            return cast(c.builder.integers(sequence(count), DataType::Int32), DataType::Float32);
        };
        const Value queries = broadcast(along(places(-2), 0, 2), scores.shape());
        scores =
            select(apply("less_equal", {places(-1), queries}), scores, scores.scalar(-HUGE_VAL));
    }
    const Value mask = c.in(3);
    if (mask && mask.type() == DataType::Bool) {
        return select(mask, scores, scores.scalar(-HUGE_VAL));
    }
    return mask ? scores + mask : scores;
}

Values attention(const Call& c, const Encoding& result) {
    expect(std::min({c.in(0).rank(), c.in(1).rank(), c.in(2).rank()}) >= 2,
           "its query, key and value are not all matrices");
    expect(!c.attributes().flag("causal") || c.in(0).shape()[c.in(0).rank() - 2] <= 1 << 24,
           "it is causal over more than 2^24 queries");
    const std::string_view shown = c.attributes().text("scores");
    const auto results = [&](const Value& mixed, const Value& scores) {
        return shown == "none" ? Values{mixed} : Values{mixed, scores};
    };
    const double cap = c.attributes().real("softcap");
    const double scale = c.attributes().real("scale") / (cap != 0 ? cap : 1);
    const Value raw = product_by_group(widened(c.in(0)) * scale, swapped(c.in(1)));
    if (raw.shape().back() == 0) {
        return results(cast(product_by_group(raw, c.in(2)), result.type), raw);
    }
    const Value capped = cap != 0 ? apply("tanh", {raw}) * cap : raw;
    const Value scores = masked(c, capped);

    // The bounds make a row that is all masked give zeros. Any other's sum is at least 1.
    const Value sinks = c.in(4) ? widened(c.in(4)) : Value();
    Value highest = clamped(reduced("reduce_max", scores, {-1}), -FLT_MAX);
    highest = sinks ? apply("maximum", {sinks, highest}) : highest;
    const Value powers = apply("exp", {scores - highest});
    const Value mixed = product_by_group(powers, c.in(2));
    Value sum = reduced("sum", powers, {-1});
    sum = clamped(sinks ? sum + apply("exp", {sinks - highest}) : sum, 1);
    const Value extra = shown == "softmax"           ? powers / sum
                        : shown == "masked"          ? scores
                        : shown == "raw" && cap != 0 ? raw * cap
                                                     : capped;
    return results(apply("div", {mixed, sum}, {}, result), extra);
}

Values rotary(const Call& c, const Encoding& result) {
    const Value x = widened(c.in(0));
    const Value cos = widened(c.in(1));
    const Value sin = widened(c.in(2));
    expect(x.rank() > 0 && cos.rank() > 0 && cos.shape() == sin.shape() &&
               2 * cos.shape().back() <= x.shape().back(),
           "cosines {} and sines {} do not fit the shape {}", to_string(cos.shape()),
           to_string(sin.shape()), to_string(x.shape()));
    const std::size_t last = x.rank() - 1;
    const std::int64_t pairs = cos.shape().back();
    const bool interleaved = c.attributes().flag("interleaved");
    const Value a = sliced(x, last, 0, pairs, interleaved ? 2 : 1);
    const Value b = sliced(x, last, interleaved ? 1 : pairs, pairs, interleaved ? 2 : 1);
    expect(broadcast_shapes(a.shape(), cos.shape()) == a.shape(),
           "cosines {} do not fit the shape {}", to_string(cos.shape()), to_string(x.shape()));

    Values parts{a * cos - b * sin, a * sin + b * cos};
    if (interleaved) {
        const Shape column = concatenated(a.shape(), {1});
        const Value turned =
            joined({reshaped(parts[0], column), reshaped(parts[1], column)}, last + 1);
        parts = {reshaped(turned, concatenated(dimensions(x.shape(), 0, last), {2 * pairs}))};
    }
    if (const std::int64_t rest = x.shape().back() - 2 * pairs; rest > 0) {
        parts.push_back(sliced(x, last, 2 * pairs, rest));
    }
    return {cast(joined(parts, last), result.type)};
}

}  // namespace

Operators composite_transformers() {
    return {
        composite("attention",
                  "Of (query [..., H, T, D], key [..., Hk, S, D], value, bool or additive mask?, "
                  "sinks [..., H, T, 1]?). Neighbouring heads share a key where there are fewer "
                  "keys. A query that may see no key gets zeros. A sink is one more score, which "
                  "has no value. `scores` asks for a second result, in fp32: the scores after that "
                  "step.",
                  {3, 5},
                  {{"scale", Real},
                   {"softcap", Finite, 0},
                   flag("causal"),
                   choice("scores", {"none", "raw", "capped", "masked", "softmax"})},
                  attention),
        composite("rotary",
                  "Of (x [..., D], cosines [..., R], sines): x with R pairs of its first elements "
                  "turned. A pair is R apart, or with `interleaved` two neighbours.",
                  {3, 3}, {flag("interleaved")}, rotary),
    };
}

}  // namespace npu::umd
