// SPDX-License-Identifier: MIT
// Operators that fold or normalise along axes.
#include <cmath>
#include <limits>

#include "umd/graph/operators/common.hpp"
#include "umd/graph/operators/folding.hpp"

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
    for (std::size_t i = 1; i < view.node.inputs.size(); ++i) {
        if (view.has_input(i) && broadcast_shapes(shape, view.input(i).shape) != shape) {
            fail(ErrorKind::InvalidArgument, "the shape {} does not broadcast to {}",
                 to_string(view.input(i).shape), to_string(shape));
        }
    }
    return {shape};
}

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

constexpr Constraint kPositiveBeta{
    "`beta` is positive.", [](const NodeView& view) { return view.attributes().real("beta") > 0; }};

// The product of a shape's extents.
Folded fold_product(const NodeView& view) {
    if (!all_plain_integer(view) || element_count(view.output().shape) != 1) {
        return {};
    }
    std::uint64_t result = 1;
    for (const std::int64_t factor : integer_values(view.input())) {
        result *= static_cast<std::uint64_t>(factor);
    }
    return pack_integers(view.output().type, Integers{static_cast<std::int64_t>(result)});
}

Operator reduction(std::string_view kind, std::string_view description, const Constraint& types,
                   std::uint32_t traits, Specs attributes = {},
                   decltype(Operator::fold) fold = {}) {
    attributes.insert(attributes.begin(), {{"axes", Axes}, flag("keep_dims")});
    return {kind,
            description,
            {1, 1},
            std::move(attributes),
            kAlongAxes | kReduces | traits,
            infer_reduction,
            {types, kNotEmpty},
            std::move(fold)};
}

Operator search(std::string_view kind, std::string_view description) {
    return {kind,
            description,
            {1, 1},
            {{"axis", Axis}, nan_mode()},
            kAlongAxes | kReduces | kGivesIndex,
            infer_arg,
            {kIndexOutput, kNotEmpty}};
}

Operator on_rows(std::string_view kind, std::string_view description,
                 std::vector<Constraint> constraints, Specs attributes = {}) {
    return {kind,
            description,
            {1, 1},
            std::move(attributes),
            kMixesFloats,
            infer_along_last_axis,
            std::move(constraints)};
}

Operator norm(std::string_view kind, std::string_view description, std::size_t inputs) {
    return {kind,         description, {1, inputs}, {{"axis", Axis, -1}, {"epsilon", Finite}},
            kMixesFloats, infer_norm,  {kFloatOnly}};
}

}  // namespace

Operators reduction_operators() {
    return {
        reduction("sum", "The sum along axes.", kAnyNumbers, kMixesFloats),
        reduction("mean", "The mean along axes.", kAnyNumbers,
                  kMixesFloats | kRescales | kAverages),
        reduction("product", "The product along axes.", kFloatOrInteger, kMixesFloats, {},
                  fold_product),
        reduction("reduce_max", "The greatest stored value along axes; for bool, any.", kOneType, 0,
                  {nan_mode()}),
        reduction("reduce_min", "The least stored value along axes; for bool, all.", kOneType, 0,
                  {nan_mode()}),
        search("arg_max", "The lowest index of the greatest value along an axis."),
        search("arg_min", "The lowest index of the least value along an axis."),
        on_rows("softmax", "exp(beta * x), normalised along the last axis.",
                {kSoftmaxTypes, kPositiveBeta}, {{"beta", Finite, 1}}),
        on_rows("log_softmax", "The logarithm of the softmax along the last axis.", {kFloatOnly}),
        on_rows("l2_normalize",
                "x over its length along the last axis, or over 1e-6 if that is more.",
                {kFloatOnly}),
        norm("layer_norm",
             "Of (x, scale?, bias?): (x - mean) / sqrt(variance + epsilon) * scale + bias, over "
             "the axes from `axis` on, by default the last.",
             3),
        norm("rms_norm",
             "Of (x, scale?): x / sqrt(mean of x squared + epsilon) * scale, over the axes from "
             "`axis` on, by default the last.",
             2),
    };
}

}  // namespace npu::umd
