// SPDX-License-Identifier: MIT
// Samples, from uniform numbers that were drawn elsewhere.
#include "umd/graph/builder.hpp"
#include "umd/graph/operators/common.hpp"

namespace npu::umd {

namespace {

Values categorical(const Call& c, const Encoding&) {
    const Value logits = widened(c.in(0));
    const Value draws = widened(c.in(1));
    expect(logits.rank() == 2 && draws.rank() == 2 && logits.shape()[0] == draws.shape()[0] &&
               logits.shape()[1] > 0,
           "logits {} and draws {} do not belong together", to_string(logits.shape()),
           to_string(draws.shape()));
    const std::int64_t rows = logits.shape()[0];
    const std::int64_t classes = logits.shape()[1];
    const Value counts = apply("less", {apply("abs", {logits}), logits.scalar(HUGE_VAL)});
    const Value finite = select(counts, logits, logits.scalar(-HUGE_VAL));
    const Value weights = select(
        counts, apply("exp", {finite - reduced("reduce_max", finite, {1})}), logits.scalar(0));
    const Value sums = apply("cumulative_sum", {weights}, {{"axis", 1}});
    const Value targets = draws * sliced(sums, 1, classes - 1, 1);
    const Value is_passed = apply("less_equal", {reshaped(sums, {rows, 1, classes}),
                                                 reshaped(targets, {rows, draws.shape()[1], 1})});
    const Value picks = reduced("sum", cast(is_passed, DataType::Int32), {2});
    return {cast(reshaped(picks, draws.shape()), DataType::Int64)};
}

}  // namespace

Operators composite_random() {
    return {
        composite(
            "categorical",
            "Of (logits [rows, classes], draws [rows, samples] in [0, 1)): for each draw, the "
            "first class, as int64, at which the probabilities add up to more. A logit that "
            "is not finite has no probability.",
            {2, 2}, {}, categorical),
    };
}

}  // namespace npu::umd
