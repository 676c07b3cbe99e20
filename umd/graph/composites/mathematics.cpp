// SPDX-License-Identifier: MIT
// Elementary functions that the vector engine lacks. Each keeps its relative precision near 0,
// overflows only where its result does, and has the special values of its namesake in C.
#include <numbers>

#include "umd/graph/builder.hpp"
#include "umd/graph/operators/common.hpp"
#include "umd/graph/signs.hpp"

namespace npu::umd {

namespace {

constexpr double kPi = std::numbers::pi;
// From here on, x squared and 1 add up to x squared.
constexpr double kHuge = 0x1p30;

Value of(std::string_view kind, const Value& x) {
    return apply(kind, {x});
}

Value is_above(const Value& x, double bound) {
    return apply("less", {x.scalar(bound), x});
}

Value minus(double a, const Value& b) {
    return b.scalar(a) - b;
}

// For a function whose slope at 0 is 1, but whose formula halves x, which can lose a last bit.
Value unless_tiny(const Value& x, const Value& result) {
    return select(apply("less", {of("abs", x), x.scalar(0x1p-30)}), x, result);
}

// The rounding of the sum is divided out again.
Value log_1p(const Value& x) {
    const Value sum = x + 1;
    const Value kept = sum + -1;
    const Value corrected =
        of("log", sum) * select(apply("equal", {kept, x}), x.scalar(1), x / kept);
    return select(apply("equal", {kept, x.scalar(0)}), x, corrected);
}

Value exp_minus_1(const Value& x) {
    return unless_tiny(x, of("tanh", x * 0.5) * (of("exp", x) + 1));
}

Value softplus(const Value& x) {
    return clamped(x, 0) + log_1p(of("exp", of("neg", of("abs", x))));
}

Value tangent(const Value& x) {
    return of("sin", x) / of("cos", x);
}

// In two halves, since exp(x) overflows before the result does.
Value hyperbolic_cosine(const Value& x) {
    const Value root = of("exp", of("abs", x) * 0.5);
    return root * 0.5 * root + 0.5 / (root * root);
}

Value hyperbolic_sine(const Value& x) {
    return of("tanh", x) * hyperbolic_cosine(x);
}

// For t from -1 to 1. Half the angle has a tangent below 0.42, for which eight terms of the
// series leave an error of 2^-24.
Value small_arc_tangent(const Value& t) {
    const Value factor = 2 / (of("sqrt", t * t + 1) + 1);
    const Value twice = t * factor;
    const Value square = twice * twice * -0.25;
    Value series = t.scalar(1.0 / 15);
    for (int n = 13; n > 0; n -= 2) {
        series = square * series + 1.0 / n;
    }
    return twice * series;
}

Value arc_tangent(const Value& x) {
    const Value is_steep = is_above(of("abs", x), 1);
    const Value angle = small_arc_tangent(select(is_steep, 1 / x, x));
    const Value upright = select(is_above(x, 0), x.scalar(kPi / 2), x.scalar(-kPi / 2));
    return select(is_steep, upright - angle, angle);
}

Value arc_sine(const Value& x) {
    return arc_tangent(x / of("sqrt", minus(1, x) * (x + 1)));
}

Value arc_cosine(const Value& x) {
    return arc_tangent(of("sqrt", minus(1, x) / (x + 1))) * 2;
}

// log(1 + excess), where the sum is x + sqrt(x^2 ± 1).
Value area(const Value& x, const Value& excess) {
    return select(is_above(x, kHuge), of("log", x) + std::numbers::ln2, log_1p(excess));
}

Value area_sine(const Value& x) {
    const Value size = of("abs", x);
    const Value square = size * size;
    return with_sign_of(area(size, size + square / (of("sqrt", square + 1) + 1)), x);
}

Value area_cosine(const Value& x) {
    const Value above = x + -1;
    return area(x, above + of("sqrt", above) * of("sqrt", x + 1));
}

Value area_tangent(const Value& x) {
    const Value size = of("abs", x);
    return with_sign_of(log_1p(size * 2 / minus(1, size)) * 0.5, x);
}

Values angle_of_point(const Call& c, const Encoding& result) {
    const Value y = widened(c.in(0));
    const Value x = widened(c.in(1));
    const Value rise = of("abs", y);
    const Value run = of("abs", x);
    const Value is_steep = apply("less", {run, rise});
    const Value ratio = select(is_steep, run, rise) / select(is_steep, rise, run);
    // Two zeros and two infinities have no quotient.
    const Value diagonal = select(is_above(run, 0), x.scalar(1), run);
    Value angle = small_arc_tangent(select(apply("equal", {run, rise}), diagonal, ratio));
    angle = select(is_steep, minus(kPi / 2, angle), angle);
    angle = select(has_sign_bit(x), minus(kPi, angle), angle);
    return {cast(with_sign_of(angle, y), result.type)};
}

template <Value (*kFormula)(const Value&)>
Operator function(std::string_view kind, std::string_view description) {
    return composite(kind, description, {1, 1}, {}, [](const Call& c, const Encoding& result) {
        return Values{cast(kFormula(widened(c.in())), result.type)};
    });
}

}  // namespace

Operators composite_mathematics() {
    return {
        function<arc_cosine>("acos", "The angle from 0 to pi whose cosine is x."),
        function<area_cosine>("acosh", "The inverse of `cosh`."),
        function<arc_sine>("asin", "The angle from -pi / 2 to pi / 2 whose sine is x."),
        function<area_sine>("asinh", "The inverse of `sinh`."),
        function<arc_tangent>("atan", "The angle from -pi / 2 to pi / 2 whose tangent is x."),
        composite("atan2", "Of (y, x): the angle of that point, from -pi to pi.", {2, 2}, {},
                  angle_of_point),
        function<area_tangent>("atanh", "The inverse of `tanh`."),
        function<hyperbolic_cosine>("cosh", "The hyperbolic cosine of x."),
        function<exp_minus_1>("expm1", "exp(x) - 1."),
        function<log_1p>("log1p", "log(1 + x)."),
        function<hyperbolic_sine>("sinh", "The hyperbolic sine of x."),
        function<softplus>("softplus", "log(1 + exp(x))."),
        function<tangent>("tan", "The tangent of x."),
    };
}

}  // namespace npu::umd
