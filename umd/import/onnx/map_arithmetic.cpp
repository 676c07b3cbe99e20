// SPDX-License-Identifier: MIT
// Functions of several tensors, which broadcast.
#include <algorithm>
#include <cmath>

#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {
namespace {

bool may_be_nan(const Value& x) {
    return is_float(x.type()) &&
           (!x.is_constant() ||
            std::ranges::any_of(x.reals(), [](float value) { return std::isnan(value); }));
}

// ONNX passes on a NaN from either side, and the device only from the second.
Value extreme(const Mapping& m, const std::string& kind) {
    Value result = m.in();
    for (std::size_t i = 1; i < m.inputs.size(); ++i) {
        const Value& next = m.in(i);
        const Value picked = apply(kind, {next, result});
        result = may_be_nan(next) ? select(compare("not_equal", next, next), next, picked) : picked;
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
        if (n == 0.5F && is_float(x.type())) {
            return apply("sqrt", {x});
        }
    }
    return apply("pow", {x, cast(exponent, DataType::Float32)}, {}, x.type());
}

// With `fmod` the remainder has the dividend's sign, and otherwise the divisor's.
Value remainder(Mapping& m) {
    const Value& a = m.in(0);
    const Value& b = m.in(1);
    const bool truncates = m.flag("fmod");
    if (!is_float(a.type())) {
        return truncates ? a - a / b * b : apply("floor_mod", {a, b});
    }
    const Value size = truncates ? apply("floor_mod", {apply("abs", {a}), apply("abs", {b})})
                                 : apply("floor_mod", {a, b});
    const Value magnitude = apply("abs", {size});
    // A zero's sign shows in its reciprocal.
    const Value& signer = truncates ? a : b;
    return select(compare("less", signer + 1 / signer, a.scalar(0)), apply("neg", {magnitude}),
                  magnitude);
}

Value prelu(Mapping& m) {
    const Value& x = m.in();
    return is_float(x.type()) ? apply("prelu", {x, m.in(1)}, {}, x.type())
                              : select(compare("less", x, x.scalar(0)), x * m.in(1), x);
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
        {"Pow", power},
        {"PRelu", prelu},
        {"Sub", [](Mapping& m) { return m.in(0) - m.in(1); }},
        {"Sum", sum},
        {"Where", [](Mapping& m) { return select(m.in(0), m.in(1), m.in(2)); }},
        {"Xor", [](Mapping& m) { return compare("not_equal", m.in(0), m.in(1)); }},
    };
}

}  // namespace npu::umd::onnx
