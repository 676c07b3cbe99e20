// SPDX-License-Identifier: MIT
// Operators that fold or normalise along axes.
#include <cmath>
#include <limits>

#include "umd/graph/operators/common.hpp"

namespace npu::umd {
namespace {

Shape reduced_shape(const Shape& input, const Integers& axes, bool keep_dims) {
    const std::vector<bool> reduced = resolve_axes(axes, input.size());
    Shape shape;
    for (std::size_t d = 0; d < input.size(); ++d) {
        if (!reduced[d] || keep_dims) {
            shape.push_back(reduced[d] ? 1 : input[d]);
        }
    }
    return shape;
}

std::vector<Shape> infer_reduction(const NodeView& view) {
    return {reduced_shape(view.input().shape, view.attributes().integers("axes"),
                          view.attributes().flag("keep_dims"))};
}

std::vector<Shape> infer_arg(const NodeView& view) {
    return {reduced_shape(view.input().shape, {view.attributes().integer("axis")}, false)};
}

std::vector<Shape> infer_along_last_axis(const NodeView& view) {
    resolve_axis(-1, view.input().shape.size());
    return same_shape(view);
}

std::vector<Shape> infer_norm(const NodeView& view) {
    const Shape& shape = view.input().shape;
    resolve_axis(view.attributes().integer("axis", -1), shape.size());
    for (std::size_t i = 1; i < view.node.inputs.size(); ++i) {
        if (view.has_input(i) && broadcast_shapes(shape, view.input(i).shape) != shape) {
            fail(ErrorKind::InvalidArgument, "the shape {} does not broadcast to {}",
                 to_string(view.input(i).shape), to_string(shape));
        }
    }
    return {shape};
}

constexpr Constraint kEpsilon{"`epsilon` is finite.", [](const NodeView& view) {
                                  return std::abs(view.attributes().real("epsilon")) < 1e38;
                              }};

constexpr Constraint kIndexOutput{
    "The output is int32 or int64, and the input has fewer than 2^31 elements.",
    [](const NodeView& view) {
        return has_type(view.output(), {DataType::Int32, DataType::Int64}) &&
               element_count(view.input().shape) <= std::numeric_limits<std::int32_t>::max();
    }};

constexpr Constraint kSoftmaxTypes{
    "The tensors are float or quantized. A quantized output has the input's type or is int16, and "
    "its range stands for 0 to 1.",
    [](const NodeView& view) {
        const Tensor& output = view.output();
        const bool widens = size_of(view.input().type) == 1 && output.type == DataType::Int16;
        return all_real(view) || all_quantized(view) ||
               (widens && is_quantized(view.input()) && output.quantization.scales.size() == 1);
    }};

constexpr Constraint kPositiveBeta{"`beta` is positive and finite.", [](const NodeView& view) {
                                       const double beta = view.attributes().real("beta", 1);
                                       return beta > 0 && beta < 1e38;
                                   }};

Operator reduction(std::string_view kind, std::string_view description, const Constraint& types) {
    return {kind, description, {1, 1}, {"axes", "keep_dims"}, infer_reduction, {types, kNotEmpty}};
}

Operator extreme(std::string_view kind, std::string_view description) {
    Operator result = reduction(kind, description, kOneType);
    result.attributes.emplace_back("nan");
    result.constraints.push_back(kNanMode);
    return result;
}

}  // namespace

Operators reduction_operators() {
    return {
        reduction("sum", "The sum along axes.", kAnyNumbers),
        reduction("mean", "The mean along axes.", kAnyNumbers),
        reduction("product", "The product along axes.", kFloatOrInteger),
        extreme("reduce_max", "The greatest stored value along axes; for bool, any."),
        extreme("reduce_min", "The least stored value along axes; for bool, all."),
        {"arg_max",
         "The lowest index of the greatest value along an axis.",
         {1, 1},
         {"axis", "nan"},
         infer_arg,
         {kIndexOutput, kNotEmpty, kNanMode}},
        {"arg_min",
         "The lowest index of the least value along an axis.",
         {1, 1},
         {"axis", "nan"},
         infer_arg,
         {kIndexOutput, kNotEmpty, kNanMode}},
        {"softmax",
         "exp(beta * x), normalised along the last axis.",
         {1, 1},
         {"beta"},
         infer_along_last_axis,
         {kSoftmaxTypes, kPositiveBeta}},
        {"log_softmax",
         "The logarithm of the softmax along the last axis.",
         {1, 1},
         {},
         infer_along_last_axis,
         {kFloatOnly}},
        {"l2_normalize",
         "x over its length along the last axis, or over 1e-6 if that is more.",
         {1, 1},
         {},
         infer_along_last_axis,
         {kFloatOnly}},
        {"layer_norm",
         "Of (x, scale?, bias?): (x - mean) / sqrt(variance + epsilon) * scale + bias, over the "
         "axes from `axis` on, by default the last.",
         {1, 3},
         {"axis", "epsilon"},
         infer_norm,
         {kFloatOnly, kEpsilon}},
        {"rms_norm",
         "Of (x, scale?): x / sqrt(mean of x squared + epsilon) * scale, over the axes from `axis` "
         "on, by default the last.",
         {1, 2},
         {"axis", "epsilon"},
         infer_norm,
         {kFloatOnly, kEpsilon}},
    };
}

}  // namespace npu::umd
