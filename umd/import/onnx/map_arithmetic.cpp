// SPDX-License-Identifier: MIT
// Functions of several tensors, which broadcast.
#include "umd/graph/signs.hpp"
#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {
namespace {

template <typename Test>
bool is_known_with_all(const Value& x, Test test) {
    return x.is_known() && std::ranges::all_of(x.reals(), test);
}

// Takes in its inputs one after another.
Map folding(std::string_view kind, bool has_nan_rule = false) {
    return [=](Mapping& m) {
        Value result = m.in();
        const bool propagates = has_nan_rule && is_float(result.type());
        for (std::size_t i = 1; i < m.op.inputs.size(); ++i) {
            result = apply(kind, {result, m.in(i)},
                           propagates ? Attributes{{"nan", "propagate"}} : Attributes());
        }
        return result;
    };
}

Value mean(Mapping& m) {
    const Value total = folding("add")(m);
    return total / total.scalar(static_cast<double>(m.op.inputs.size()));
}

Value integer_power(const Mapping& m) {
    if (!is_float(m.in(1).type())) {
        return apply("integer_pow", {m.in(0), m.in(1)});
    }
    refuse_if(!is_known_with_all(
                  m.in(1), [](float n) { return n == std::floor(n) && std::abs(n) < 0x1p62F; }),
              "an integer to a power that is not known to be whole");
    return apply("integer_pow", {m.in(), cast(m.in(1), DataType::Int64)});
}

Value power(Mapping& m) {
    const Value x = m.in();
    const Value exponent = m.in(1);
    if (!is_float(x.type())) {
        return integer_power(m);
    }
    if (exponent.is_known() && exponent.count() == 1 && exponent.rank() <= x.rank()) {
        const float n = exponent.reals()[0];
        if (n == 1 || n == 2 || n == 3) {
            return n == 1 ? x : n == 2 ? x * x : x * x * x;
        }
        // Shapes are computed so. The square root differs from the power at -0 and -infinity.
        if (n == 0.5F && is_known_with_all(x, [](float value) { return value > 0; })) {
            return apply("sqrt", {x});
        }
    }
    const Value real = cast(exponent, DataType::Float32);
    if (is_float(exponent.type()) ||
        is_known_with_all(exponent, [](float n) { return std::abs(n) < 0x1p24F; })) {
        return apply("pow", {x, real});
    }
    // A float has no odd numbers from 2^24 on, so the sign comes from the integer.
    const Value size = apply("pow", {apply("abs", {x}), real});
    const Value is_odd = cast(apply("floor_mod", {exponent, exponent.scalar(2)}), DataType::Bool);
    return select(compare("logical_and", is_odd, has_sign_bit(x)), apply("neg", {size}), size);
}

// With `fmod` the remainder has the dividend's sign, and otherwise the divisor's.
Value remainder(Mapping& m) {
    const Value a = m.in(0);
    const Value b = m.in(1);
    const bool truncates = m.flag("fmod");
    if (!is_float(a.type())) {
        return truncates ? a - a / b * b : apply("floor_mod", {a, b});
    }
    expect(truncates || m.opset >= 28, "floats need fmod=1 before opset 28");
    const Value size = truncates ? apply("floor_mod", {apply("abs", {a}), apply("abs", {b})})
                                 : apply("floor_mod", {a, b});
    return with_sign_of(apply("abs", {size}), truncates ? a : b);
}

Value prelu(Mapping& m) {
    const Value x = m.in();
    const Value slope = m.in(1);
    // The device's own also multiplies the slope by 0.
    if (is_float(x.type()) && is_known_with_all(slope, [](float s) { return std::isfinite(s); })) {
        return apply("prelu", {x, slope});
    }
    return select(compare("less", x, x.scalar(0)), x * slope, x);
}

}  // namespace

Mappers arithmetic_mappers() {
    return {
        {"Add", chained(as("add"))},
        {"And", as("logical_and")},
        {"Div", chained(as("div"))},
        {"Equal", as("equal")},
        {"Greater", [](Mapping& m) { return compare("less", m.in(1), m.in(0)); }},
        {"GreaterOrEqual", [](Mapping& m) { return compare("less_equal", m.in(1), m.in(0)); }},
        {"Less", as("less")},
        {"LessOrEqual", as("less_equal")},
        {"Max", folding("maximum", true)},
        {"Mean", chained(mean)},
        {"Min", folding("minimum", true)},
        {"Mod", remainder, "fmod"},
        {"Mul", chained(as("mul"))},
        {"Or", as("logical_or")},
        {"Pow", chained(power), "", FloatInputs::OfAnyTypes},
        {"PRelu", prelu},
        {"Sub", chained(as("sub"))},
        {"Sum", chained(folding("add"))},
        {"Where", passing(as("select"))},
        {"Xor", as("not_equal")},
    };
}

}  // namespace npu::umd::onnx
