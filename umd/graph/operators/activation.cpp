// SPDX-License-Identifier: MIT
// Functions of one tensor.
#include <cmath>

#include "umd/graph/operators/common.hpp"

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

constexpr Constraint kFiniteAlpha{"`alpha` is finite.", [](const NodeView& view) {
                                      return std::abs(view.attributes().real("alpha")) < 1e38;
                                  }};

constexpr Constraint kApproximateIsFlag{
    "`approximate` is 0 or 1.",
    [](const NodeView& view) { return view.attributes().integer("approximate", 0) >> 1 == 0; }};

Operator unary(std::string_view kind, std::string_view description,
               std::vector<Constraint> constraints, std::vector<std::string_view> attributes = {}) {
    return {kind, description, {1, 1}, std::move(attributes), same_shape, std::move(constraints)};
}

}  // namespace

Operators activation_operators() {
    const std::vector squashing{kFloatOrQuantized, kUnitInt16Output, kModestInt16Input};
    return {
        unary("abs", "The magnitude of x.", {kAnyNumbers}),
        unary("ceil", "x rounded up.", {kFloatOnly}),
        unary("clamp", "x kept within bounds; each kind of ReLU.", {kAnyNumbers, kOrderedBounds},
              {"min", "max"}),
        unary("cos", "The cosine of x.", {kFloatOnly}),
        unary("elu", "x if positive, else exp(x) - 1.", {kFloatOr8Bit}),
        unary("erf", "The error function of x.", {kFloatOnly}),
        unary("exp", "e to the power x.", {kFloatOrQuantized}),
        unary("floor", "x rounded down.", {kFloatOnly}),
        unary("gelu", "The Gaussian error linear unit.", {kFloatOrQuantized, kApproximateIsFlag},
              {"approximate"}),
        unary("hard_swish", "x * clamp(x + 3, 0, 6) / 6.", {kFloatOr8Bit, kHardSwishScales}),
        unary("leaky_relu", "x if positive, else alpha * x.", {kFloatOrQuantized, kFiniteAlpha},
              {"alpha"}),
        unary("log", "The natural logarithm of x.", {kFloatOrQuantized}),
        unary("logistic", "1 / (1 + exp(-x)).", squashing),
        unary("neg", "-x.", {kFloatOrInteger}),
        unary("round", "x rounded to the nearest integer, ties to even.", {kFloatOnly}),
        unary("rsqrt", "1 / sqrt(x).", {kFloatOrQuantized}),
        unary("sin", "The sine of x.", {kFloatOnly}),
        unary("sqrt", "The square root of x.", {kFloatOnly}),
        unary("tanh", "The hyperbolic tangent of x.", squashing),
    };
}

}  // namespace npu::umd
