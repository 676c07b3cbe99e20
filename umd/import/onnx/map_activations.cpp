// SPDX-License-Identifier: MIT
// Functions of one tensor.
#include <cfloat>

#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {
namespace {

Value of(std::string_view kind, const Value& x) {
    return apply(kind, {x});
}

Value is_above(const Value& x, double bound) {
    return compare("less", x.scalar(bound), x);
}

Value is_below(const Value& x, double bound) {
    return compare("less", x, x.scalar(bound));
}

Value scaled_elu(const Value& x, double alpha) {
    return alpha == 1 ? of("elu", x) : select(is_above(x, 0), x, of("elu", x) * alpha);
}

Map in_fp32(const std::function<Value(const Mapping&, const Value&)>& formula) {
    return [=](Mapping& m) { return cast(formula(m, widened(m.in())), m.in().type()); };
}

// The same for a formula that has no attributes.
Map in_fp32(Value (*formula)(const Value&)) {
    return in_fp32([=](const Mapping&, const Value& x) { return formula(x); });
}

// A function of the first input, times the second.
Map gated(Value (*gate)(const Mapping&, const Value&)) {
    return in_fp32([=](const Mapping& m, const Value& x) {
        expect(x.shape() == m.shape(1), "its inputs have the shapes {} and {}", x.shape(),
               m.shape(1));
        return gate(m, x) * widened(m.in(1));
    });
}

Value mish(const Value& x) {
    return x * of("tanh", of("softplus", x));
}

Value swish(const Mapping& m, const Value& x) {
    return x * of("logistic", x * m.real("alpha", 1));
}

Value elu(const Mapping& m, const Value& x) {
    return scaled_elu(x, m.real("alpha", 1));
}

Value selu(const Mapping& m, const Value& x) {
    return scaled_elu(x, m.real("alpha", 1.67326319F)) * m.real("gamma", 1.05070102F);
}

Value celu(const Mapping& m, const Value& x) {
    const float alpha = m.real("alpha", 1);
    refuse_if(!(alpha > 0), "an alpha that is not positive");
    return alpha == 1 ? of("elu", x)
                      : select(is_above(x, 0), x, of("elu", x / x.scalar(alpha)) * alpha);
}

// The gate is at most 1, so the product cannot overflow.
Value hard_swish(const Value& x) {
    return x * clamped(x * (1.0 / 6) + 0.5, 0, 1);
}

Value hard_sigmoid(const Mapping& m, const Value& x) {
    return clamped(x * m.real("alpha", 0.2F) + m.real("beta", 0.5F), 0, 1);
}

Value thresholded_relu(const Mapping& m, const Value& x) {
    return select(is_above(x, m.real("alpha", 1)), x, x.scalar(0));
}

Value shrink(const Mapping& m, const Value& x) {
    const float bound = m.real("lambd", 0.5F);
    const float bias = m.real("bias", 0);
    return select(is_below(x, -bound), x + bias,
                  select(is_above(x, bound), x + -bias, x.scalar(0)));
}

Value sign(Mapping& m) {
    const Value x = m.in();
    // ONNX Runtime keeps a NaN only in float32.
    const Value rest = x.type() == DataType::Float32 ? x : x.scalar(0);
    return select(is_above(x, 0), x.scalar(1), select(is_below(x, 0), x.scalar(-1), rest));
}

Value relu(Mapping& m) {
    const Value x = m.in();
    return is_float(x.type()) ? clamped(x, 0) : apply("maximum", {x.scalar(0), x});
}

Value leaky_relu(Mapping& m) {
    return apply("leaky_relu", {m.in()}, {{"alpha", m.real("alpha", 0.01F)}});
}

Value gelu(const Mapping& m, const Value& x) {
    const std::string mode = m.text("approximate", "none");
    expect(mode == "none" || mode == "tanh", "it has the unknown approximation '{}'", mode);
    return apply("gelu", {x}, {{"approximate", std::int64_t{mode == "tanh"}}});
}

float largest_finite(DataType float_type) {
    return float_type == DataType::Float16    ? 0x1.ffcp15F
           : float_type == DataType::BFloat16 ? 0x1.fep127F
                                              : FLT_MAX;
}

// A bound that is left out is the type's last finite number, and one that is NaN does nothing.
// Where the bounds cross, the upper one wins.
Value clip(Mapping& m) {
    Value x = m.in();
    const auto bound = [&](std::size_t i, std::string_view name, float sign) {
        if (m.has_input(i)) {
            expect(m.in(i).rank() <= 1 && m.in(i).count() == 1, "its {} is not one number", name);
            return reshaped(m.in(i), {});
        }
        if (!is_float(x.type())) {
            return x.whole(sign < 0 ? range_of(x.type()).min : range_of(x.type()).max);
        }
        const float last = m.opset < 12 ? FLT_MAX : largest_finite(x.type());
        return x.scalar(m.real(name, sign * last));
    };
    const Value low = bound(1, "min", -1);
    const Value high = bound(2, "max", 1);
    if (is_float(x.type()) && low.is_known() && high.is_known()) {
        const float top = std::fmin(high.reals()[0], HUGE_VALF);
        return clamped(x, std::min(std::fmax(low.reals()[0], -HUGE_VALF), top), top);
    }
    return apply("minimum", {high, apply("maximum", {low, x})});
}

// ONNX leaves open what a float becomes that no integer of the type can hold. ONNX Runtime on
// x86-64 makes it the least int32 or int64, of which a narrower type takes the low bits.
Value convert(const Value& x, DataType type) {
    if (!is_float(x.type()) || is_float(type) || type == DataType::Bool) {
        return cast(x, type);
    }
    const bool is_long = type == DataType::Int64 || type == DataType::UInt32;
    return apply("truncate", {x}, {{"bits", is_long ? 64 : 32}}, type);
}

Value cast_to(Mapping& m) {
    return convert(m.in(), data_type(m.integer("to")));
}

Value cast_like(Mapping& m) {
    return convert(m.in(), m.in(1).type());
}

Value is_infinite(Mapping& m) {
    const Value x = widened(m.in());
    // Nothing equals NaN.
    const auto is = [&](std::string_view attribute, double infinity) {
        return compare("equal", x, x.scalar(m.integer(attribute, 1) != 0 ? infinity : NAN));
    };
    const Value positive = is("detect_positive", HUGE_VAL);
    return apply("logical_or", {positive, is("detect_negative", -HUGE_VAL)});
}

Value dropout(Mapping& m) {
    const bool keeps_all =
        m.has_input(1) && m.in(1).is_known() && m.in(1).reals() == std::vector<float>{0};
    refuse_if(
        !keeps_all && m.has_input(2) && (!m.in(2).is_known() || m.in(2).integers() != Integers{0}),
        "training, or a mode that is data");
    if (m.has_input(1) && m.in(1).is_known()) {
        const std::vector<float> ratio = m.in(1).reals();
        expect(m.in(1).rank() == 0 && ratio[0] >= 0 && ratio[0] < 1,
               "its ratio is not one number in [0, 1)");
    }
    if (m.has_output(1)) {
        refuse_if(m.opset < 12, "a mask before opset 12");
        m.further_outputs = {broadcast(cast(m.in().scalar(1), DataType::Bool), m.shape())};
    }
    return m.in();
}

}  // namespace

// In a log-softmax, one exponential is 1 and the others may be too small to change the sum. They
// are added up apart, so that the logarithm keeps them.
Value logarithm(const Value& x) {
    const Node* sum = x.source("sum");
    const Value terms = sum != nullptr ? Call{x.builder(), *sum}.in() : Value();
    if (!terms || terms.source("exp") == nullptr) {
        return of("log", x);
    }
    const Value whole = of("floor", terms);
    const auto total = [&](const Value& parts) { return apply("sum", {parts}, sum->attributes); };
    const Value is_near_one = compare("equal", total(whole), terms.scalar(1));
    return select(is_near_one, of("log1p", total(terms - whole)), of("log", x));
}

Mappers activation_mappers() {
    return {
        {"Abs", as("abs")},
        {"Acos", as("acos")},
        {"Acosh", as("acosh")},
        {"Asin", as("asin")},
        {"Asinh", as("asinh")},
        {"Atan", as("atan")},
        {"Atanh", as("atanh")},
        {"Cast", cast_to, "round_mode saturate to"},
        {"CastLike", cast_like, "round_mode saturate", FloatInputs::OfAnyTypes},
        {"Ceil", as("ceil")},
        {"Celu", in_fp32(celu), "alpha"},
        {"Clip", clip, "max min"},
        {"Cos", as("cos")},
        {"Cosh", as("cosh")},
        {"Dropout", dropout, "ratio seed", FloatInputs::OfAnyTypes},
        {"Elu", in_fp32(elu), "alpha"},
        {"Erf", chained(as("erf"))},
        {"Exp", chained(as("exp"))},
        {"Expm1", as("expm1")},
        {"Floor", as("floor")},
        {"GeGLU", gated(gelu), "approximate"},
        {"Gelu", [](Mapping& m) { return gelu(m, m.in()); }, "approximate"},
        {"HardSigmoid", in_fp32(hard_sigmoid), "alpha beta"},
        {"HardSwish", in_fp32(hard_swish)},
        {"Identity", [](Mapping& m) { return m.in(); }},
        {"IsInf", is_infinite, "detect_negative detect_positive"},
        {"IsNaN", [](Mapping& m) { return is_nan(m.in()); }},
        {"LeakyRelu", leaky_relu, "alpha"},
        {"Log", chained([](Mapping& m) { return logarithm(m.in()); })},
        {"Log1p", as("log1p")},
        {"Mish", in_fp32(mish)},
        {"Neg", chained(as("neg"))},
        {"Not", as("logical_not")},
        {"Reciprocal", chained([](Mapping& m) { return 1 / m.in(); })},
        {"Relu", relu},
        {"Round", as("round")},
        {"Selu", in_fp32(selu), "alpha gamma"},
        {"Shrink", in_fp32(shrink), "bias lambd"},
        {"Sigmoid", chained(as("logistic"))},
        {"Sign", sign},
        {"Sin", as("sin")},
        {"Sinh", as("sinh")},
        {"Softplus", as("softplus")},
        {"Softsign", in_fp32([](const Value& x) { return x / (of("abs", x) + 1); })},
        {"Sqrt", chained(as("sqrt"))},
        {"SwiGLU", gated(swish), "alpha"},
        {"Swish", in_fp32(swish), "alpha"},
        {"Tan", as("tan")},
        {"Tanh", chained(as("tanh"))},
        {"ThresholdedRelu", in_fp32(thresholded_relu), "alpha"},
    };
}

}  // namespace npu::umd::onnx
