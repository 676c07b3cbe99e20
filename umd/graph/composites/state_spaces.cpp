// SPDX-License-Identifier: MIT
// The layers of state-space models. Each head's state is a matrix, which at every token decays,
// gains an outer product, and is read by a product with a vector.
#include "umd/graph/control.hpp"
#include "umd/graph/operators/common.hpp"

namespace npu::umd {
namespace {

void expect_shape(const Call& c, std::size_t index, const Shape& shape, bool may_share = false) {
    Shape shared = shape;
    shared.back() = may_share ? 1 : shape.back();
    const Shape& given = c.in(index).shape();
    expect(given == shape || given == shared, "its input {} has the shape {} in place of {}", index,
           to_string(given), to_string(shape));
    refuse_if(!is_real(c.in(index).tensor()), "an input that is not float");
}

// From [B, T, ...] to [T, B, `each`...].
Value by_token(const Value& x, const Shape& each) {
    return swapped(reshaped(widened(x), concatenated(dimensions(x.shape(), 0, 2), each)), 0, 1);
}

// `scanned` has the last state and the outputs for each token.
Values outputs_and_state(const Values& scanned, const Shape& outputs, const Shape& state,
                         const Encoding& result) {
    return {cast(reshaped(swapped(scanned[1], 0, 1), outputs), result.type),
            cast(reshaped(scanned[0], state), result.type)};
}

Values selective_scan(const Call& c, const Encoding& result) {
    const Shape shape = c.in().shape();
    expect(shape.size() == 4 && c.in(3).rank() == 4, "its x and b do not have four dimensions");
    const auto [batch, tokens, heads, width] = std::tuple(shape[0], shape[1], shape[2], shape[3]);
    const std::int64_t groups = c.in(3).shape()[2];
    const std::int64_t size = c.in(3).shape()[3];
    expect(groups > 0 && heads % groups == 0, "{} heads do not make {} groups", heads, groups);
    expect_shape(c, 0, shape);
    expect_shape(c, 1, {batch, tokens, heads});
    expect_shape(c, 2, {heads, size}, true);
    expect_shape(c, 3, {batch, tokens, groups, size});
    expect_shape(c, 4, {batch, tokens, groups, size});
    expect_shape(c, 5, {batch, heads, width, size});

    const std::int64_t each = heads / groups;
    const Value rates = reshaped(widened(c.in(2)), {groups, each, 1, c.in(2).shape()[1]});
    const Value steps = by_token(c.in(1), {groups, each, 1, 1});
    // A decay for each element of the state is too large to compute ahead.
    const bool ahead = rates.shape().back() == 1;
    const Values sequences{ahead ? apply("exp", {steps * rates}) : steps,
                           by_token(c.in(0), {groups, each, width, 1}) * steps,
                           by_token(c.in(3), {groups, 1, 1, size}),
                           by_token(c.in(4), {groups, 1, 1, size})};
    const Value initial = reshaped(widened(c.in(5)), {batch, groups, each, width, size});
    const Values scanned =
        scan(sequences, {initial}, [&](const Values& now, const Values& carried) {
            const Value decay = ahead ? now[0] : apply("exp", {now[0] * rates});
            const Value state = carried[0] * decay + now[1] * now[2];
            return Pass{{state}, {reduced("sum", state * now[3], {-1})}};
        });
    return outputs_and_state(scanned, shape, c.in(5).shape(), result);
}

Values linear_recurrence(const Call& c, const Encoding& result) {
    const Shape keys = c.in().shape();
    const Shape values = c.in(2).shape();
    expect(keys.size() == 4 && values.size() == 4,
           "its query and value do not have four dimensions");
    const bool corrects = static_cast<bool>(c.in(5));
    expect(corrects == static_cast<bool>(c.in(6)), "it has only one of a and b");
    const std::int64_t heads = keys[2];
    expect_shape(c, 2, {keys[0], keys[1], heads, values[3]});
    expect_shape(c, 4, {keys[0], heads, values[3], keys[3]});

    Values sequences{by_token(c.in(2), {heads, values[3], 1})};
    for (const std::size_t i : {0, 1, 3, 5, 6}) {
        if (c.in(i)) {
            expect_shape(c, i, keys, i == 3);
            sequences.push_back(by_token(c.in(i), {heads, 1, c.in(i).shape()[3]}));
        }
    }
    const Values scanned =
        scan(sequences, {widened(c.in(4))}, [&](const Values& now, const Values& carried) {
            enum { kValue, kQuery, kKey, kDecay, kA, kB };
            const Value& before = carried[0];
            const Value seen = corrects ? reduced("sum", before * now[kA], {-1}) : Value();
            Value state = before * now[kDecay] + now[kValue] * now[kKey];
            state = corrects ? state + seen * now[kB] : state;
            const Value& read = c.attributes().flag("reads_first") ? before : state;
            return Pass{{state}, {reduced("sum", read * now[kQuery], {-1})}};
        });
    return outputs_and_state(scanned, values, c.in(4).shape(), result);
}

}  // namespace

Operators composite_state_spaces() {
    return {
        composite("linear_recurrence",
                  "Of (query, key [B, T, H, K], value [B, T, H, V], decay [B, T, H, 1 or K], state "
                  "[B, H, V, K], a?, b?). At each token the state S becomes S * decay + value key' "
                  "+ (S a) b'. Gives each S query, with `reads_first` of the S before, and the "
                  "last S.",
                  {5, 7}, {flag("reads_first")}, linear_recurrence),
        composite("selective_scan",
                  "Of (x [B, T, H, P], steps [B, T, H], rates [H, 1 or N], b, c [B, T, G, N], "
                  "state [B, H, P, N]). At each token the state S becomes S * exp(step * rates) + "
                  "step * x b'. Neighbouring heads share b and c. Gives each S c, and the last S.",
                  {6, 6}, {}, selective_scan),
    };
}

}  // namespace npu::umd
