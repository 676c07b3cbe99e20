// SPDX-License-Identifier: MIT
// Element-wise operators and reductions.
#include <cfloat>

#include "umd/import/tflite/mapping.hpp"

namespace npu::umd::tflite {
namespace {

Map mirrored(const char* kind) {
    return [=](Mapping& m) { return finish(m, kind, {m.in(1), m.in(0)}); };
}

Map with_activation(const char* kind) {
    return [=](Mapping& m) { return finish(m, kind, m.all_inputs(), activated(m)); };
}

Map with_real(const char* kind, const char* name) {
    return [=](Mapping& m) { return finish(m, kind, m.all_inputs(), {{name, m.real(name, 0)}}); };
}

bool has_power_of_two_scale(const TensorInfo& tensor) {
    const float exponent = std::log(tensor.quantization.scale()) * (1 / std::log(2.0F));
    return tensor.type == DataType::Int16 && tensor.quantization.present() &&
           std::abs(exponent - std::round(exponent)) < 1e-3F;
}

Map sum_of_two(const char* kind) {
    return [=](Mapping& m) {
        const bool shifts = m.flag("pot_scale_int16") && has_power_of_two_scale(m.in(0).tensor()) &&
                            has_power_of_two_scale(m.in(1).tensor()) &&
                            has_power_of_two_scale(m.output());
        return finish(m, kind, m.all_inputs(), activated(m, {{"shift_only", shifts}}));
    };
}

Value map_add_n(Mapping& m) {
    const Values terms = m.all_inputs();
    expect(terms.size() >= 2, "it has fewer than two inputs");
    Value sum = terms[0];
    for (std::size_t i = 1; i + 1 < terms.size(); ++i) {
        sum = apply("add", {sum, terms[i]}, activated(m));
    }
    return finish(m, "add", {sum, terms.back()}, activated(m));
}

Value map_square(Mapping& m) {
    return finish(m, "mul", {m.in(), m.in()});
}

// LiteRT refuses a divisor of 0 for floats too.
Value map_floor_div(Mapping& m) {
    Value divisor = m.in(1);
    if (is_float(divisor.type())) {
        divisor = checked(divisor, cast(divisor, DataType::Bool), "division by zero");
    }
    return finish(m, "floor_div", {m.in(0), divisor});
}

Value map_rsqrt(Mapping& m) {
    Value x = m.in();
    if (x.quantization().present()) {
        const Value stored = cast(x, DataType::Int32);
        const Value zero = stored.whole(x.quantization().zero_point());
        x = checked(x, apply("less_equal", {zero, stored}), "RSQRT of a negative number");
    }
    return finish(m, "rsqrt", {x});
}

Value map_dequantize(Mapping& m) {
    return finish(m, is_float(m.in().type()) ? "cast" : "dequantize", m.all_inputs());
}

// With single elements alone, LiteRT keeps the shape that the file gives the output.
Value choose(const Mapping& m, const Value& condition) {
    const Value chosen = finish(m, "select", {condition, m.in(1), m.in(2)});
    const Shape stated = m.output().shape;
    const bool single = chosen.count() == 1 && stated == Shape(stated.size(), 1);
    return single ? reshaped(chosen, stated) : chosen;
}

// The first SELECT lets a vector of conditions pick whole rows.
Value map_select(Mapping& m) {
    const bool picks_rows = m.in(0).rank() == 1 && m.in(1).rank() > 1;
    return choose(m, picks_rows ? along(m.in(0), 0, m.in(1).rank()) : m.in(0));
}

Value map_l2_normalization(Mapping& m) {
    refuse_if(m.flag("fused_activation_function"), "a fused activation");
    return finish(m, "l2_normalize", m.all_inputs());
}

Value map_gelu(Mapping& m) {
    return finish(m, "gelu", m.all_inputs(), {{"approximate", m.flag("approximate")}});
}

// LiteRT lets a scalar be reduced along any axis.
Attributes folding(const Mapping& m) {
    return {{"axes", m.shape().empty() ? Integers{} : m.values(1)},
            {"keep_dims", m.flag("keep_dims")}};
}

Map reduction(const char* kind) {
    return [=](Mapping& m) { return finish(m, kind, {m.in()}, folding(m)); };
}

// LiteRT's search starts from the type's finite limit, and no NaN beats that.
Map extreme(const char* kind, const char* bound, double limit) {
    return [=](Mapping& m) {
        Attributes attributes = folding(m);
        if (m.output().type != DataType::Float32) {
            return finish(m, kind, {m.in()}, attributes);
        }
        attributes.set("nan", "ignore");
        return finish(m, "clamp", {apply(kind, {m.in()}, attributes)}, {{bound, limit}});
    };
}

// Only here does the scale of an int32 tensor count.
Value map_quantize(Mapping& m) {
    Encoding to = m.output().encoding();
    const Quantization& stated = m.tensors.source.tensors[m.op.outputs[0]].quantization;
    if (to.type == DataType::Int32 && stated.scales.size() == 1 && stated.zero_points.size() == 1) {
        to.quantization = {stated.scales, stated.zero_points};
    }
    return apply("quantize", m.all_inputs(), {}, to);
}

Value map_sign(Mapping& m) {
    const Value x = m.in();
    refuse_if(x.quantization().present(), "a quantized input");
    const Value above = select(apply("less", {x.scalar(0), x}), x.scalar(1), x.scalar(0));
    return finish_as(m, select(apply("less", {x, x.scalar(0)}), x.scalar(-1), above));
}

Value map_cumsum(Mapping& m) {
    refuse_if(m.in().quantization().present(), "a quantized input");
    return finish(
        m, "cumulative_sum", {m.in()},
        {{"axis", m.value(1)}, {"exclusive", m.flag("exclusive")}, {"reverse", m.flag("reverse")}});
}

Map index_of(const char* kind) {
    return [=](Mapping& m) {
        return finish(m, kind, {m.in()}, {{"axis", m.value(1)}, {"nan", "ignore"}});
    };
}

}  // namespace

Mappers elementwise_mappers() {
    return {
        {"ABS", as("abs")},
        {"ADD", sum_of_two("add")},
        {"ADD_N", map_add_n},
        {"ARG_MAX", index_of("arg_max")},
        {"ARG_MIN", index_of("arg_min")},
        {"ATAN2", as("atan2")},
        {"BITWISE_XOR", as("bitwise_xor")},
        {"CAST", as("cast", {{"saturate", 1}})},
        {"CEIL", as("ceil")},
        {"COS", as("cos")},
        {"CUMSUM", map_cumsum},
        {"DEQUANTIZE", map_dequantize},
        {"DIV", with_activation("div")},
        {"ELU", as("elu")},
        {"EQUAL", as("equal")},
        {"EXP", as("exp")},
        {"FLOOR", as("floor")},
        {"FLOOR_DIV", map_floor_div},
        {"FLOOR_MOD", as("floor_mod")},
        {"GELU", map_gelu},
        {"GREATER", mirrored("less")},
        {"GREATER_EQUAL", mirrored("less_equal")},
        {"HARD_SWISH", as("hard_swish")},
        {"L2_NORMALIZATION", map_l2_normalization},
        {"LEAKY_RELU", with_real("leaky_relu", "alpha")},
        {"LESS", as("less")},
        {"LESS_EQUAL", as("less_equal")},
        {"LOG", as("log")},
        {"LOGICAL_AND", as("logical_and")},
        {"LOGICAL_NOT", as("logical_not")},
        {"LOGICAL_OR", as("logical_or")},
        {"LOGISTIC", as("logistic")},
        {"LOG_SOFTMAX", as("log_softmax")},
        {"MAXIMUM", as("maximum")},
        {"MEAN", reduction("mean")},
        {"MINIMUM", as("minimum")},
        {"MUL", with_activation("mul")},
        {"NEG", as("neg")},
        {"NOT_EQUAL", as("not_equal")},
        {"POW", as("pow")},
        {"PRELU", as("prelu")},
        {"QUANTIZE", map_quantize},
        {"REDUCE_ALL", reduction("reduce_min")},
        {"REDUCE_ANY", reduction("reduce_max")},
        {"REDUCE_MAX", extreme("reduce_max", "min", -FLT_MAX)},
        {"REDUCE_MIN", extreme("reduce_min", "max", FLT_MAX)},
        {"REDUCE_PROD", reduction("product")},
        {"RELU", as("clamp", {{"min", 0.0}})},
        {"RELU6", as("clamp", {{"min", 0.0}, {"max", 6.0}})},
        {"RELU_0_TO_1", as("clamp", {{"min", 0.0}, {"max", 1.0}})},
        {"RELU_N1_TO_1", as("clamp", {{"min", -1.0}, {"max", 1.0}})},
        {"RIGHT_SHIFT", as("shift_right")},
        {"ROUND", as("round")},
        {"RSQRT", map_rsqrt},
        {"SELECT", map_select},
        {"SELECT_V2", [](Mapping& m) { return choose(m, m.in(0)); }},
        {"SIGN", map_sign},
        {"SIN", as("sin")},
        {"SOFTMAX", with_real("softmax", "beta")},
        {"SQRT", as("sqrt")},
        {"SQUARE", map_square},
        {"SQUARED_DIFFERENCE", as("squared_difference")},
        {"STABLEHLO_ADD", as("add")},
        {"STABLEHLO_AND", as("bitwise_and")},
        {"STABLEHLO_MAXIMUM", as("maximum")},
        {"STABLEHLO_MINIMUM", as("minimum")},
        {"STABLEHLO_MULTIPLY", as("mul")},
        {"SUB", sum_of_two("sub")},
        {"SUM", reduction("sum")},
        {"TANH", as("tanh")},
    };
}

}  // namespace npu::umd::tflite
