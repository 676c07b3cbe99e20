// SPDX-License-Identifier: MIT
// Functions of one tensor.
#include <cmath>

#include "umd/graph/operators/common.hpp"
#include "umd/graph/operators/folding.hpp"

namespace npu::umd {
namespace {

constexpr Constraint kFloatOr8Bit{
    "The tensors are float, or of one quantized 8-bit type.", [](const NodeView& view) {
        return all_real(view) || (all_quantized(view) && view.input().type != DataType::Int16);
    }};

constexpr Constraint kUnitInt16Output{
    "An int16 output has the scale 1/32768.", [](const NodeView& view) {
        const Tensor& output = view.output();
        return output.type != DataType::Int16 ||
               std::abs(output.quantization.scale() * 32768 - 1) < 1e-3F;
    }};

constexpr Constraint kModestInt16Input{
    "An int16 input has a scale below 2.", [](const NodeView& view) {
        return view.input().type != DataType::Int16 || view.input().quantization.scale() < 2;
    }};

constexpr Constraint kHardSwishScales{
    "The input's scale is under 128 times the output's.", [](const NodeView& view) {
        return view.input().quantization.scale() / 128 / view.output().quantization.scale() < 1;
    }};

Operator unary(std::string_view kind, std::string_view description,
               std::vector<Constraint> constraints, std::uint32_t traits = 0, Specs attributes = {},
               decltype(Operator::fold) fold = {}) {
    return {kind,
            description,
            {1, 1},
            std::move(attributes),
            kElementwise | kMixesFloats | traits,
            same_shape,
            std::move(constraints),
            std::move(fold)};
}

}  // namespace

Operators activation_operators() {
    const std::vector squashing{kFloatOrQuantized, kUnitInt16Output, kModestInt16Input};
    return {
        unary("abs", "The magnitude of x.", {kAnyNumbers}, 0, {},
              folding(nullptr, if_small<decltype([](auto x, auto) { return std::abs(x); })>)),
        unary("ceil", "x rounded up.", {kFloatOnly}, 0, {},
              folding([](float x, float) { return std::ceil(x); })),
        unary("clamp", "x kept within bounds; each kind of ReLU.", {kAnyNumbers}, kRescales,
              bounded()),
        unary("cos", "The cosine of x.", {kFloatOnly}),
        unary("elu", "x if positive, else exp(x) - 1.", {kFloatOr8Bit}),
        unary("erf", "The error function of x.", {kFloatOnly}),
        unary("exp", "e to the power x.", {kFloatOrQuantized}),
        unary("floor", "x rounded down.", {kFloatOnly}, 0, {},
              folding([](float x, float) { return std::floor(x); })),
        unary("gelu", "The Gaussian error linear unit.", {kFloatOrQuantized}, kRescales,
              {flag("approximate")}),
        unary("hard_swish", "x * clamp(x + 3, 0, 6) / 6.", {kFloatOr8Bit, kHardSwishScales},
              kRescales),
        unary("leaky_relu", "x if positive, else alpha * x.", {kFloatOrQuantized}, kRescales,
              {{"alpha", Finite}}),
        unary("log", "The natural logarithm of x.", {kFloatOrQuantized}),
        unary("logistic", "1 / (1 + exp(-x)).", squashing, kRescales),
        unary("neg", "-x.", {kFloatOrInteger}, 0, {},
              folding(nullptr, if_small<decltype([](auto x, auto) { return -x; })>)),
        unary("round", "x rounded to the nearest integer, ties to even.", {kFloatOnly}),
        unary("rsqrt", "1 / sqrt(x).", {kFloatOrQuantized}, 0, {},
              folding([](float x, float) { return 1 / std::sqrt(x); })),
        unary("sin", "The sine of x.", {kFloatOnly}),
        unary("sqrt", "The square root of x.", {kFloatOnly}, 0, {},
              folding([](float x, float) { return std::sqrt(x); })),
        unary("tanh", "The hyperbolic tangent of x.", squashing, kRescales),
    };
}

}  // namespace npu::umd
