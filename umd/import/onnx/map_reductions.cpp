// SPDX-License-Identifier: MIT
// Operators that fold, scan or normalise along axes.
#include <cfloat>

#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {
namespace {

// `nothing` is the result for no elements.
Value fold(std::string_view kind, const Value& x, const Integers& axes, const Value& nothing) {
    return x.count() == 0 ? broadcast(nothing, with_ones(x.shape(), axes)) : reduced(kind, x, axes);
}

Value bound_of(const Value& x, bool lowest) {
    if (is_float(x.type())) {
        return x.scalar(lowest ? -HUGE_VAL : HUGE_VAL);
    }
    const IntegerRange range = range_of(x.type());
    return x.whole(lowest ? range.min : range.max);
}

Value sum(const Value& x, const Integers& axes) {
    return fold("sum", x, axes, x.scalar(0));
}

Value product(const Value& x, const Integers& axes) {
    return fold("product", x, axes, x.scalar(1));
}

Value greatest(const Value& x, const Integers& axes) {
    return fold("reduce_max", x, axes, bound_of(x, true));
}

Value least(const Value& x, const Integers& axes) {
    return fold("reduce_min", x, axes, bound_of(x, false));
}

Value mean(const Value& x, const Integers& axes) {
    if (x.type() != DataType::Int64 || x.count() == 0) {
        return reduced("mean", x, axes);
    }
    // The sum may not fit, so the quotients and the remainders are added up apart.
    const Value count = x.whole(x.count() / element_count(with_ones(x.shape(), axes)));
    const Value rest = sum(apply("floor_mod", {x, count}), axes);
    const Value below = sum(apply("floor_div", {x, count}), axes) + rest / count;
    const Value is_inexact = cast(apply("floor_mod", {rest, count}), DataType::Bool);
    return select(compare("logical_and", is_inexact, compare("less", below, x.whole(0))), below + 1,
                  below);
}

// Unlike the other folds, ONNX Runtime's pools pass over a NaN even if it comes first.
Value greatest_number(const Value& x, const Integers& axes) {
    return reduced("reduce_max", x, axes, {{"nan", "ignore"}});
}

Value sum_of_magnitudes(const Value& x, const Integers& axes) {
    return sum(apply("abs", {x}), axes);
}

Value sum_of_squares(const Value& x, const Integers& axes) {
    const Value wide = is_float(x.type()) ? widened(x) : x;
    return sum(wide * wide, axes);
}

Value length(const Value& x, const Integers& axes) {
    return apply("sqrt", {sum_of_squares(x, axes)});
}

Value log_sum(const Value& x, const Integers& axes) {
    return logarithm(sum(widened(x), axes));
}

Value log_sum_exp(const Value& x, const Integers& axes) {
    // An infinite offset would turn an infinite result into NaN.
    const Value offset =
        apply("clamp", {widened(greatest(x, axes))}, {{"min", -FLT_MAX}, {"max", FLT_MAX}});
    return log_sum(apply("exp", {widened(x) - offset}), axes) + offset;
}

Value dropped(const Mapping& m, const Value& x, const Integers& axes) {
    const bool keeps = axes.empty() || m.integer("keepdims", 1) != 0;
    return keeps ? x : reshaped(x, squeezed(x.shape(), axes));
}

// If not, the product of a shape's extents can stay a constant.
bool may_wrap(const Value& constant) {
    double bound = 1;
    for (const float value : constant.reals()) {
        bound *= std::max(std::abs(value), 1.0F);
    }
    return bound > 0x1p62;
}

using Reduction = Value (*)(const Value&, const Integers&);

// Integer sums and products stop at their type's limits. They are computed in int64, and have
// wrapped there if an estimate in floats is a multiple of 2^64 away.
template <Reduction kReduction>
Value saturating(const Value& x, const Integers& axes) {
    if (is_float(x.type())) {
        return kReduction(x, axes);
    }
    const IntegerRange range = range_of(x.type());
    Value result = kReduction(cast(x, DataType::Int64), axes);
    if (!result.is_known() || !x.is_known() || may_wrap(x)) {
        const Value estimate = kReduction(cast(x, DataType::Float32), axes);
        const Value error = estimate - cast(result, DataType::Float32);
        result = select(
            compare("less", error.scalar(0x1p63), error), result.whole(range.max),
            select(compare("less", error, error.scalar(-0x1p63)), result.whole(range.min), result));
    }
    if (x.type() == DataType::Int64) {
        return result;
    }
    return apply("minimum",
                 {apply("maximum", {result, result.whole(range.min)}), result.whole(range.max)});
}

template <Reduction kReduction>
Value reduce(Mapping& m) {
    const Value x = m.in();
    expect(!m.has_input(1) || m.in(1).rank() == 1, "its axes are not a list");
    // An input without elements says that it is empty by its shape, even if it is no constant.
    const bool none = m.has_input(1) && m.in(1).count() == 0;
    Integers axes = none ? Integers() : setting(m, "axes", 1).value_or(Integers());
    if (axes.empty() && !m.flag("noop_with_empty_axes")) {
        axes = sequence(std::ssize(x.shape()));
    }
    return dropped(m, cast(kReduction(x, axes), x.type()), axes);
}

template <Reduction kReduction>
Value pool_globally(Mapping& m) {
    return kReduction(m.in(), range(2, std::ssize(m.shape()), 1));
}

// The axis stays, with an extent of 1.
Value position_of(std::string_view kind, const Value& x, std::int64_t axis) {
    return reshaped(apply(kind, {x}, {{"axis", axis}}), with_ones(x.shape(), {axis}));
}

Value find(const Mapping& m, std::string_view kind) {
    const std::size_t axis = m.axis(0);
    const Value x = m.in();
    const Integers axes{static_cast<std::int64_t>(axis)};
    if (!m.flag("select_last_index")) {
        return dropped(m, position_of(kind, x, axes[0]), axes);
    }
    // The search from the end is for the value, since only a NaN at the start counts.
    const Value best = reduced(kind == "arg_max" ? "reduce_max" : "reduce_min", x, axes);
    const Value matches = cast(compare("equal", x, best), DataType::UInt8);
    const Value back = position_of("arg_max", reversed(matches, axis), axes[0]);
    return dropped(m, select(is_nan(best), back.whole(0), back.whole(x.shape()[axis] - 1) - back),
                   axes);
}

// Applies a function of the last axis. Before opset 13 that was all the axes from `axis` on.
template <typename Function>
Value over_rows(const Mapping& m, Function function) {
    const Value x = m.in();
    const std::size_t axis = m.axis(m.opset < 13 ? 1 : -1);
    if (m.opset < 13 && axis + 1 < x.rank()) {
        const Shape rows{element_count(dimensions(x.shape(), 0, axis)),
                         element_count(dimensions(x.shape(), axis, x.rank()))};
        return reshaped(function(reshaped(x, rows)), x.shape());
    }
    Integers axes = sequence(std::ssize(x.shape()));
    std::erase(axes, static_cast<std::int64_t>(axis));
    axes.push_back(static_cast<std::int64_t>(axis));
    return transposed(function(transposed(x, axes)), inverse(axes));
}

Value softmax(Mapping& m) {
    return over_rows(m, [](const Value& x) { return apply("softmax", {x}); });
}

Value log_softmax(Mapping& m) {
    return over_rows(m, [](const Value& x) {
        const Value shifted = widened(x) - widened(greatest(x, {-1}));
        return cast(shifted - log_sum(apply("exp", {shifted}), {-1}), x.type());
    });
}

Value hardmax(Mapping& m) {
    return over_rows(m, [&](const Value& x) {
        const Value places = m.builder.integers(sequence(x.shape().back()));
        const Value is_best = compare("equal", position_of("arg_max", x, -1), places);
        return cast(compare("logical_and", is_best, compare("equal", x, x)), x.type());
    });
}

Map cumulative(std::string_view kind) {
    return [=](Mapping& m) {
        return apply(kind, {m.in()},
                     {{"axis", number(m, 1)},
                      {"exclusive", m.flag("exclusive")},
                      {"reverse", m.flag("reverse")}});
    };
}

Value log_cumulative_sum_exp(Mapping& m) {
    return apply("cumulative_log_sum_exp", {m.in()}, {{"axis", m.integer("axis", 0)}});
}

Value standardize(Mapping& m) {
    // ONNX Runtime's kernel, which serves the older opsets, has none.
    const float epsilon = m.real("epsilon", m.opset < 29 ? 0 : 1e-9F);
    const Integers axes = m.integers("axes", Integers{0, 2, 3});
    const Values moments = m.builder.add(
        "moments", {m.in()}, {{"axes", axes.empty() ? sequence(std::ssize(m.shape())) : axes}});
    return cast(moments[2] / (apply("sqrt", {moments[1]}) + epsilon), m.in().type());
}

}  // namespace

Mappers reduction_mappers() {
    constexpr std::string_view kFinding = "axis keepdims select_last_index";
    constexpr std::string_view kReducing = "axes keepdims noop_with_empty_axes";
    return {
        {"ArgMax", [](Mapping& m) { return find(m, "arg_max"); }, kFinding},
        {"ArgMin", [](Mapping& m) { return find(m, "arg_min"); }, kFinding},
        {"CumProd", cumulative("cumulative_product"), "exclusive reverse"},
        {"CumSum", cumulative("cumulative_sum"), "exclusive reverse"},
        {"Det", as("determinant")},
        {"GlobalAveragePool", chained(pool_globally<mean>)},
        {"GlobalMaxPool", pool_globally<greatest_number>},
        {"Hardmax", hardmax, "axis"},
        {"LogCumSumExp", log_cumulative_sum_exp, "axis"},
        {"LogSoftmax", log_softmax, "axis"},
        {"MeanVarianceNormalization", standardize, "axes epsilon"},
        {"ReduceL1", reduce<saturating<sum_of_magnitudes>>, kReducing},
        {"ReduceL2", reduce<length>, kReducing},
        {"ReduceLogSum", reduce<log_sum>, kReducing},
        {"ReduceLogSumExp", reduce<log_sum_exp>, kReducing},
        {"ReduceMax", reduce<greatest>, kReducing},
        {"ReduceMean", chained(reduce<mean>), kReducing},
        {"ReduceMin", reduce<least>, kReducing},
        {"ReduceProd", reduce<saturating<product>>, kReducing},
        {"ReduceSum", chained(reduce<saturating<sum>>), kReducing},
        {"ReduceSumSquare", reduce<saturating<sum_of_squares>>, kReducing},
        {"Softmax", chained(softmax), "axis"},
    };
}

}  // namespace npu::umd::onnx
