// SPDX-License-Identifier: MIT
// Element-wise operators and reductions.
#include <algorithm>
#include <cfloat>
#include <cmath>

#include "umd/import/tflite/mapping.hpp"

namespace npu::umd::tflite {
namespace {

auto as(const char* kind, const Attributes& attributes = {}) {
    return [=](Mapping& m) { m.finish(kind, m.all_inputs(), attributes); };
}

auto swapped(const char* kind) {
    return [=](Mapping& m) { m.finish(kind, {m.in(1), m.in(0)}); };
}

auto activated(const char* kind) {
    return [=](Mapping& m) { m.finish(kind, m.all_inputs(), m.activated()); };
}

bool has_power_of_two_scale(const TensorInfo& tensor) {
    const float exponent = std::log(tensor.quantization.scale()) * (1 / std::log(2.0F));
    return tensor.type == DataType::Int16 && tensor.quantization.present() &&
           std::abs(exponent - std::round(exponent)) < 1e-3F;
}

auto sum_of_two(const char* kind) {
    return [=](Mapping& m) {
        Attributes attributes = m.activated();
        if (m.option("pot_scale_int16") != 0 && has_power_of_two_scale(m.info(m.in(0))) &&
            has_power_of_two_scale(m.info(m.in(1))) && has_power_of_two_scale(m.output())) {
            attributes.set("shift_only", 1);
        }
        m.finish(kind, m.all_inputs(), attributes);
    };
}

void map_add_n(Mapping& m) {
    const std::vector<TensorId> terms = m.all_inputs();
    expect(terms.size() >= 2, "it has fewer than two inputs");
    TensorId sum = terms[0];
    for (std::size_t i = 1; i + 1 < terms.size(); ++i) {
        sum = m.step("add", {sum, terms[i]}, m.activated());
    }
    m.finish("add", {sum, terms.back()}, m.activated());
}

// LiteRT refuses a divisor of 0 for floats too.
void map_floor_div(Mapping& m) {
    TensorId divisor = m.in(1);
    if (is_float(m.info(divisor).type)) {
        const TensorId nonzero = m.add("cast", {divisor}, {}, {{.type = DataType::Bool}})[0];
        divisor = m.checked(divisor, nonzero, "division by zero");
    }
    m.finish("floor_div", {m.in(0), divisor});
}

void map_rsqrt(Mapping& m) {
    TensorId x = m.in();
    if (const Quantization q = m.info(x).quantization; q.present()) {
        const TensorId stored = m.add("cast", {x}, {}, {{.type = DataType::Int32}})[0];
        const TensorId zero = m.constant(DataType::Int32, {}, {q.zero_point()});
        x = m.checked(x, m.test("less_equal", {zero, stored}), "RSQRT of a negative number");
    }
    m.finish("rsqrt", {x});
}

void map_dequantize(Mapping& m) {
    m.finish(is_float(m.info(m.in()).type) ? "cast" : "dequantize", m.all_inputs());
}

// With single elements alone, LiteRT keeps the shape that the file gives the output.
void select(Mapping& m, TensorId condition) {
    const TensorId chosen = m.add("select", {condition, m.in(1), m.in(2)}, {}, {m.output()})[0];
    const bool single =
        element_count(m.info(chosen).shape) == 1 && element_count(m.output().shape) == 1;
    single ? m.finish_as(chosen, m.output().shape) : m.define(chosen);
}

// The first SELECT lets a vector of conditions pick whole rows.
void map_select(Mapping& m) {
    Shape condition = m.shape(0);
    if (condition.size() == 1) {
        condition.resize(std::max<std::size_t>(m.shape(1).size(), 1), 1);
    }
    select(m, m.reshape(m.in(0), condition));
}

void map_l2_normalization(Mapping& m) {
    refuse_if(m.option("fused_activation_function") != 0, "a fused activation");
    m.finish("l2_normalize", m.all_inputs());
}

auto with_real(const char* kind, const char* option) {
    return [=](Mapping& m) {
        m.finish(kind, m.all_inputs(), {{option, m.op.options.real(option, 0)}});
    };
}

void map_gelu(Mapping& m) {
    m.finish("gelu", m.all_inputs(), {{"approximate", m.option("approximate") != 0}});
}

// LiteRT lets a scalar be reduced along any axis.
Attributes folding(Mapping& m) {
    return {{"axes", m.shape().empty() ? Integers{} : m.values(1)},
            {"keep_dims", m.option("keep_dims")}};
}

auto reduction(const char* kind) {
    return [=](Mapping& m) { m.finish(kind, {m.in()}, folding(m)); };
}

// LiteRT's search starts from the type's finite limit, and no NaN beats that.
auto extreme(const char* kind, const char* bound, double limit) {
    return [=](Mapping& m) {
        Attributes attributes = folding(m);
        if (m.output().type != DataType::Float32) {
            return m.finish(kind, {m.in()}, attributes);
        }
        attributes.set("nan", "ignore");
        m.finish("clamp", {m.step(kind, {m.in()}, attributes)}, {{bound, limit}});
    };
}

auto index_of(const char* kind) {
    return [=](Mapping& m) { m.finish(kind, {m.in()}, {{"axis", m.value(1)}, {"nan", "ignore"}}); };
}

}  // namespace

Mappers elementwise_mappers() {
    return {
        {"ABS", as("abs")},
        {"ADD", sum_of_two("add")},
        {"ADD_N", map_add_n},
        {"ARG_MAX", index_of("arg_max")},
        {"ARG_MIN", index_of("arg_min")},
        {"CAST", as("cast", {{"saturate", 1}})},
        {"CEIL", as("ceil")},
        {"COS", as("cos")},
        {"DEQUANTIZE", map_dequantize},
        {"DIV", activated("div")},
        {"ELU", as("elu")},
        {"EQUAL", as("equal")},
        {"EXP", as("exp")},
        {"FLOOR", as("floor")},
        {"FLOOR_DIV", map_floor_div},
        {"FLOOR_MOD", as("floor_mod")},
        {"GELU", map_gelu},
        {"GREATER", swapped("less")},
        {"GREATER_EQUAL", swapped("less_equal")},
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
        {"MUL", activated("mul")},
        {"NEG", as("neg")},
        {"NOT_EQUAL", as("not_equal")},
        {"POW", as("pow")},
        {"PRELU", as("prelu")},
        {"QUANTIZE", as("quantize")},
        {"REDUCE_ALL", reduction("reduce_min")},
        {"REDUCE_ANY", reduction("reduce_max")},
        {"REDUCE_MAX", extreme("reduce_max", "min", -FLT_MAX)},
        {"REDUCE_MIN", extreme("reduce_min", "max", FLT_MAX)},
        {"REDUCE_PROD", reduction("product")},
        {"RELU", as("clamp", {{"min", 0.0}})},
        {"RELU6", as("clamp", {{"min", 0.0}, {"max", 6.0}})},
        {"RELU_0_TO_1", as("clamp", {{"min", 0.0}, {"max", 1.0}})},
        {"RELU_N1_TO_1", as("clamp", {{"min", -1.0}, {"max", 1.0}})},
        {"ROUND", as("round")},
        {"RSQRT", map_rsqrt},
        {"SELECT", map_select},
        {"SELECT_V2", [](Mapping& m) { select(m, m.in(0)); }},
        {"SIN", as("sin")},
        {"SOFTMAX", with_real("softmax", "beta")},
        {"SQRT", as("sqrt")},
        {"SQUARE",
         [](Mapping& m) {
             m.finish("mul", {m.in(), m.in()});
         }},
        {"SQUARED_DIFFERENCE", as("squared_difference")},
        {"SUB", sum_of_two("sub")},
        {"SUM", reduction("sum")},
        {"TANH", as("tanh")},
    };
}

}  // namespace npu::umd::tflite
