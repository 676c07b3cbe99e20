// SPDX-License-Identifier: MIT
// Functions of several tensors, which broadcast.
#include <algorithm>
#include <cmath>

#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {
namespace {

template <typename Test>
bool is_constant_with_all(const Value& x, Test test) {
    return x.is_constant() && std::ranges::all_of(x.reals(), test);
}

Value extreme(const Mapping& m, const std::string& kind) {
    Value result = m.in();
    const Attributes rule =
        is_float(result.type()) ? Attributes{{"nan", "propagate"}} : Attributes();
    for (std::size_t i = 1; i < m.inputs.size(); ++i) {
        result = apply(kind, {result, m.in(i)}, rule);
    }
    return result;
}

Value sum(Mapping& m) {
    Value result = m.in();
    for (std::size_t i = 1; i < m.inputs.size(); ++i) {
        result = result + m.in(i);
    }
    return result;
}

Value mean(Mapping& m) {
    const Value total = sum(m);
    return total / total.scalar(static_cast<double>(m.inputs.size()));
}

Value power(Mapping& m) {
    const Value& x = m.in();
    const Value& exponent = m.in(1);
    if (exponent.is_constant() && exponent.count() == 1 && exponent.rank() <= x.rank()) {
        const float n = exponent.reals()[0];
        if (n == 1 || n == 2 || n == 3) {
            return n == 1 ? x : n == 2 ? x * x : x * x * x;
        }
        // Shapes are computed so. The square root differs from the power at -0 and -infinity.
        if (n == 0.5F && is_constant_with_all(x, [](float value) { return value > 0; })) {
            return apply("sqrt", {x});
        }
    }
    const Value real = cast(exponent, DataType::Float32);
    if (is_float(exponent.type()) ||
        is_constant_with_all(exponent, [](float n) { return std::abs(n) < 0x1p24F; })) {
        return apply("pow", {x, real}, {}, x.type());
    }
    // A float has no odd numbers from 2^24 on, so the sign comes from the integer.
    const Value size = apply("pow", {apply("abs", {x}), real}, {}, x.type());
    const Value is_odd = cast(apply("floor_mod", {exponent, exponent.scalar(2)}), DataType::Bool);
    return select(compare("logical_and", is_odd, has_sign_bit(x)), apply("neg", {size}), size);
}

// With `fmod` the remainder has the dividend's sign, and otherwise the divisor's.
Value remainder(Mapping& m) {
    const Value& a = m.in(0);
    const Value& b = m.in(1);
    const bool truncates = m.flag("fmod");
    if (!is_float(a.type())) {
        return truncates ? a - a / b * b : apply("floor_mod", {a, b});
    }
    expect(truncates || m.opset >= 28, "floats need fmod=1 before opset 28");
    const Value size = truncates ? apply("floor_mod", {apply("abs", {a}), apply("abs", {b})})
                                 : apply("floor_mod", {a, b});
    const Value magnitude = apply("abs", {size});
    return select(has_sign_bit(truncates ? a : b), apply("neg", {magnitude}), magnitude);
}

Value prelu(Mapping& m) {
    const Value& x = m.in();
    const Value& slope = m.in(1);
    // The device's own also multiplies the slope by 0.
    if (is_float(x.type()) &&
        is_constant_with_all(slope, [](float s) { return std::isfinite(s); })) {
        return apply("prelu", {x, slope}, {}, x.type());
    }
    return select(compare("less", x, x.scalar(0)), x * slope, x);
}

}  // namespace

Mappers arithmetic_mappers() {
    return {
        {"Add", [](Mapping& m) { return m.in(0) + m.in(1); }},
        {"And", [](Mapping& m) { return compare("logical_and", m.in(0), m.in(1)); }},
        {"Div", [](Mapping& m) { return m.in(0) / m.in(1); }},
        {"Equal", [](Mapping& m) { return compare("equal", m.in(0), m.in(1)); }},
        {"Greater", [](Mapping& m) { return compare("less", m.in(1), m.in(0)); }},
        {"GreaterOrEqual", [](Mapping& m) { return compare("less_equal", m.in(1), m.in(0)); }},
        {"Less", [](Mapping& m) { return compare("less", m.in(0), m.in(1)); }},
        {"LessOrEqual", [](Mapping& m) { return compare("less_equal", m.in(0), m.in(1)); }},
        {"Max", [](Mapping& m) { return extreme(m, "maximum"); }},
        {"Mean", mean},
        {"Min", [](Mapping& m) { return extreme(m, "minimum"); }},
        {"Mod", remainder, "fmod"},
        {"Mul", [](Mapping& m) { return m.in(0) * m.in(1); }},
        {"Or", [](Mapping& m) { return compare("logical_or", m.in(0), m.in(1)); }},
        {"Pow", power, "", FloatInputs::OfAnyTypes},
        {"PRelu", prelu},
        {"Sub", [](Mapping& m) { return m.in(0) - m.in(1); }},
        {"Sum", sum},
        {"Where", [](Mapping& m) { return select(m.in(0), m.in(1), m.in(2)); }},
        {"Xor", [](Mapping& m) { return compare("not_equal", m.in(0), m.in(1)); }},
    };
}

}  // namespace npu::umd::onnx
