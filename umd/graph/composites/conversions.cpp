// SPDX-License-Identifier: MIT
// Conversions as frameworks state them. Their integers are plain, and each operator is told the
// scales, while the graph's tensors carry their own. A reshape, which moves nothing, puts the
// scales on or takes them off.
#include <cmath>

#include "umd/graph/block_weights.hpp"
#include "umd/graph/builder.hpp"
#include "umd/graph/operators/common.hpp"

namespace npu::umd {

namespace {

void check_parameters(const Call& c, DataType stored) {
    const Value scale = c.in(1);
    const Value zero_point = c.in(2);
    refuse_if(is_float(stored) || stored == DataType::Bool || stored == DataType::UInt32 ||
                  stored == DataType::Int64,
              fmt::format("quantized {}", name_of(stored)));
    refuse_if(!is_float(scale.type()), "scales that are not float");
    expect(c.attributes().flag("block") ||
               (scale.rank() <= 1 && (!zero_point || zero_point.rank() <= 1)),
           "its scales or zero points are not a number or a list");
    expect(!zero_point || (!is_float(zero_point.type()) && zero_point.count() == scale.count()),
           "its zero points do not match its scales or its type");
}

// The parameters as a tensor's quantization, if the graph can state them so.
std::optional<Quantization> quantization_of(const Call& c, DataType stored) {
    const Value scale = c.in(1);
    const Value zero_point = c.in(2);
    if (c.attributes().flag("block") || scale.type() != DataType::Float32 || scale.count() == 0 ||
        stored == DataType::UInt16 || !scale.is_known() || (zero_point && !zero_point.is_known())) {
        return {};
    }
    Quantization q{.scales = scale.reals()};
    for (const std::int64_t zero : zero_point ? zero_point.integers() : Integers()) {
        expect(zero == static_cast<std::int32_t>(zero), "it has the zero point {}", zero);
        q.zero_points.push_back(static_cast<std::int32_t>(zero));
    }
    q.zero_points.resize(q.scales.size());
    if (q.per_channel()) {
        q.axis =
            static_cast<std::int32_t>(resolve_axis(c.attributes().integer("axis"), c.in().rank()));
    }
    const auto usable = [](float value) { return std::isnormal(value) && value > 0; };
    return std::ranges::all_of(q.scales, usable) ? std::optional(q) : std::nullopt;
}

// The scales or the zero points, in a shape that broadcasts with the first input.
Value spread(const Call& c, const Value& parameter) {
    if (parameter.count() == 1) {
        return reshaped(parameter, {});
    }
    const Value x = c.in();
    const std::size_t axis = resolve_axis(c.attributes().integer("axis"), x.rank());
    const std::int64_t block = c.attributes().integer("block");
    if (block == 0) {
        expect(parameter.count() == x.shape()[axis], "it has {} scales for an axis of {}",
               parameter.count(), x.shape()[axis]);
        return along(parameter, axis, x.rank());
    }
    expect(block > 0 && parameter.rank() == x.rank(), "its scales do not fit blocks of {}", block);
    Integers blocks = sequence(x.shape()[axis]);
    for (std::int64_t& index : blocks) {
        index /= block;
    }
    return gathered(parameter, axis, c.builder.integers(blocks));
}

// A matrix of constants keeps its blocks, so that the layer that reads it can take them as they
// are.
Value dequantized_weights(const Call& c, DataType type) {
    const bool along_rows = resolve_axis(c.attributes().integer("axis"), 2) == 1;
    const auto turned = [&](const Value& x) { return along_rows || !x ? x : swapped(x); };
    const Value codes = turned(c.in());
    const Value scales = turned(c.in(1));
    const Value zero_points = c.in(2) || codes.type() == DataType::Int8
                                  ? turned(c.in(2))
                                  : broadcast(codes.whole(0), scales.shape());
    return turned(dequantized(
        {codes, scales, zero_points, 8, c.attributes().integer("block"), codes.shape()[1]}, type));
}

Values dequantize_linear(const Call& c, const Encoding& result) {
    const Value x = c.in();
    const DataType type = is_float(result.type) ? result.type : DataType::Float32;
    check_parameters(c, x.type());
    if (const std::optional<Quantization> q = quantization_of(c, x.type())) {
        return {apply("dequantize", {relabelled(x, *q)}, {}, type)};
    }
    if (c.attributes().flag("block") && x.is_fixed() && size_of(x.type()) == 1 && x.rank() == 2 &&
        c.in(1).rank() == 2 && c.in(1).count() > 1) {
        return {dequantized_weights(c, type)};
    }
    Value steps = cast(x, DataType::Float32);
    if (c.in(2)) {
        steps = steps - cast(spread(c, c.in(2)), DataType::Float32);
    }
    return {cast(steps * spread(c, c.in(1)), type)};
}

Values quantize_linear(const Call& c, const Encoding& result) {
    const Value x = c.in();
    const DataType type = result.type != x.type() ? result.type : DataType::UInt8;
    const bool nan_is_least = c.attributes().flag("nan_is_least");
    check_parameters(c, type);
    refuse_if(!is_float(x.type()), "integer inputs");
    if (const std::optional<Quantization> q = quantization_of(c, type)) {
        const Attributes manner{
            {"ties", "even"}, {"approximate", 1}, {"nan_is_least", nan_is_least}};
        return {relabelled(apply("quantize", {x}, manner, Encoding(type, *q)), {})};
    }
    const Value scale = spread(c, c.in(1));
    const Value ratio = apply("div", {x, scale}, {}, scale.type());
    Value steps = widened(apply(
        "round", {nan_is_least ? apply("maximum", {ratio, ratio.scalar(-HUGE_VAL)}) : ratio}));
    if (c.in(2)) {
        steps = steps + cast(spread(c, c.in(2)), DataType::Float32);
    }
    return {apply("cast", {steps}, {{"saturate", 1}}, type)};
}

Values dynamic_quantize(const Call& c, const Encoding&) {
    const Value x = widened(c.in());
    const Value zero = x.scalar(0);
    const auto extreme = [&](std::string_view reduction, std::string_view pick) {
        if (x.count() == 0) {
            return zero;
        }
        const Value found =
            reduced(reduction, x, sequence(std::ssize(x.shape())), {{"nan", "ignore"}});
        return apply(pick, {reshaped(found, {}), zero});
    };
    const Value least = extreme("reduce_min", "minimum");
    const Value span = extreme("reduce_max", "maximum") - least;
    const Value scale = select(apply("equal", {span, zero}), x.scalar(1), span / x.scalar(255));
    const auto stored = [](const Value& steps) {
        return apply("cast", {steps}, {{"saturate", 1}}, DataType::UInt8);
    };
    const Value zero_point = stored(apply("round", {zero - least / scale}));
    const Value steps = apply("round", {x / scale}) + cast(zero_point, DataType::Float32);
    return {stored(apply("maximum", {steps, zero})), scale, zero_point};
}

Values truncate(const Call& c, const Encoding& result) {
    const Value x = c.in();
    const float limit = std::ldexp(1.0F, static_cast<int>(c.attributes().integer("bits")) - 1);
    if (x.is_known() &&
        std::ranges::all_of(x.reals(), [&](float v) { return std::abs(v) < limit; })) {
        return {cast(x, result.type)};
    }
    const Value wide = widened(x);
    const Value fits = apply("less", {apply("abs", {wide}), wide.scalar(limit)});
    return {cast(select(fits, wide, wide.scalar(-limit)), result.type)};
}

}  // namespace

Operators composite_conversions() {
    const AttributeSpec axis{"axis", Integer, 1};
    const AttributeSpec block{"block", Integer, 0};
    return {
        composite("dequantize_linear",
                  "Of (plain integers, scale, zero point?): their real values. The parameters are "
                  "numbers, lists along `axis`, or have an entry for each `block` along it.",
                  {2, 3}, {axis, block}, dequantize_linear),
        composite("dynamic_quantize",
                  "x as plain uint8 whose range just holds it and 0, and their scale and zero "
                  "point. NaN becomes 0.",
                  {1, 1}, {}, dynamic_quantize),
        composite("quantize_linear",
                  "Of (x, scale, zero point?): the nearest plain integers, ties to even, or those "
                  "a step from them where a layer can then run on integers.",
                  {2, 3}, {axis, block, flag("nan_is_least")}, quantize_linear),
        composite("truncate",
                  "Floats as integers, in x86-64's way: NaN, and what an integer of `bits` cannot "
                  "hold, become the least such integer, of which the output takes the low bits.",
                  {1, 1}, {{"bits", Integer, 32, 32, 64}}, truncate),
    };
}

}  // namespace npu::umd
