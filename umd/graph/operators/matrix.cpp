// SPDX-License-Identifier: MIT
// Operators for the MAC engine: convolutions and matrix products.
#include "umd/graph/operators/common.hpp"

namespace npu::umd {
namespace {

Window convolution_window(const NodeView& view) {
    require_rank(view.input(0), 4, "input");
    require_rank(view.input(1), 4, "weights");
    return window_of(view.attributes(), view.input(1).shape[1], view.input(1).shape[2]);
}

[[noreturn]] void mismatch(const NodeView& view) {
    fail(ErrorKind::InvalidArgument, "weights of shape {} do not fit an input of shape {}",
         to_string(view.input(1).shape), to_string(view.input(0).shape));
}

std::vector<Shape> infer_conv(const NodeView& view) {
    const Window window = convolution_window(view);
    const Shape& input = view.input(0).shape;
    const Shape& weights = view.input(1).shape;
    if (weights[3] == 0 || input[3] == 0 || input[3] % weights[3] != 0 ||
        weights[0] % (input[3] / weights[3]) != 0) {
        mismatch(view);
    }
    return {{input[0], window.y.positions(input[1]), window.x.positions(input[2]), weights[0]}};
}

std::vector<Shape> infer_depthwise(const NodeView& view) {
    const Window window = convolution_window(view);
    const Shape& input = view.input(0).shape;
    const Shape& weights = view.input(1).shape;
    if (weights[0] != 1 || input[3] == 0 || weights[3] % input[3] != 0) {
        mismatch(view);
    }
    return {{input[0], window.y.positions(input[1]), window.x.positions(input[2]), weights[3]}};
}

std::vector<Shape> infer_transpose_conv(const NodeView& view) {
    const Window window = convolution_window(view);
    const Shape& input = view.input(0).shape;
    const Shape& weights = view.input(1).shape;
    const Integers size = view.attributes().integers("size");
    if (weights[3] != input[3] || window.y.positions(size[0]) != input[1] ||
        window.x.positions(size[1]) != input[2]) {
        mismatch(view);
    }
    return {{input[0], size[0], size[1], weights[0]}};
}

std::vector<Shape> infer_fully_connected(const NodeView& view) {
    require_rank(view.input(1), 2, "weights");
    Shape shape = view.input(0).shape;
    if (shape.empty() || shape.back() != view.input(1).shape[1]) {
        mismatch(view);
    }
    shape.back() = view.input(1).shape[0];
    return {shape};
}

std::vector<Shape> infer_batch_matmul(const NodeView& view) {
    const Shape& a = view.input(0).shape;
    const Shape& b = view.input(1).shape;
    if (a.size() < 2 || b.size() < 2 || a.back() != b[b.size() - 2]) {
        mismatch(view);
    }
    const Shape batch =
        broadcast_shapes(dimensions(a, 0, a.size() - 2), dimensions(b, 0, b.size() - 2));
    return {concatenated(batch, {a[a.size() - 2], b.back()})};
}

std::vector<Shape> infer_rows(const NodeView& view) {
    expect(!view.input().shape.empty(), "its input has no axis");
    return same_shape(view);
}

constexpr Constraint kProductTypes{
    "Input, weights and output are float; or quantized, with the input's type for the output or "
    "plain int32 for the sums of their steps; or float with int8 weights.",
    [](const NodeView& view) {
        const Tensor& input = view.input(0);
        const Tensor& weights = view.input(1);
        const bool integer_weights = weights.quantization.present();
        if (is_real(input)) {
            return is_real(view.output()) &&
                   (is_real(weights) || (integer_weights && weights.type == DataType::Int8 &&
                                         weights.quantization.zero_point() == 0));
        }
        const Tensor& output = view.output();
        const bool gives_sums = output.type == DataType::Int32 && is_plain_integer(output);
        return is_quantized(input) && integer_weights &&
               (gives_sums || (is_quantized(output) && input.type == output.type)) &&
               has_type(weights, {DataType::UInt8, DataType::Int8, DataType::Int16});
    }};

constexpr Constraint kBias{
    "A bias has an element for each output channel, and is float, int32, or int64 for int16 "
    "inputs.",
    [](const NodeView& view) {
        if (!view.has_input(2)) {
            return true;
        }
        const Tensor& bias = view.input(2);
        const bool wide = bias.type == DataType::Int64 && view.input().type == DataType::Int16;
        return element_count(bias.shape) == view.output().shape.back() &&
               (is_real(view.input()) ? is_real(bias) : bias.type == DataType::Int32 || wide);
    }};

constexpr Constraint kChannelScales{
    "Weights with a scale for each channel have them along the output's channels, and zero points "
    "of 0.",
    [](const NodeView& view) {
        const Quantization& q = view.input(1).quantization;
        return !q.per_channel() ||
               (static_cast<std::size_t>(q.axis) == channel_axis_of_weights(view) &&
                std::ranges::count(q.zero_points, 0) == std::ssize(q.zero_points));
    }};

constexpr Constraint kFewPhases{"The strides multiply to at most 4096.", [](const NodeView& view) {
                                    return element_count(view.attributes().integers("strides")) <=
                                           4096;
                                }};

Operator product(std::string_view kind, std::string_view description, std::size_t inputs,
                 Specs attributes, std::uint32_t traits, decltype(Operator::infer) infer,
                 std::vector<Constraint> own = {}) {
    attributes.push_back(choice("quantize_input", {"none", "symmetric", "asymmetric"}));
    own.insert(own.begin(), {kProductTypes, kChannelScales, kBias, kNotEmpty});
    return {
        kind,  description,   {2, inputs}, std::move(attributes), kWeighted | kMixesFloats | traits,
        infer, std::move(own)};
}

}  // namespace

Operators matrix_operators() {
    const Specs dilated = sliding({list("dilations", 2, 1, kMaxWindowField)});
    return {
        product("conv_2d",
                "Of (NHWC input, OHWI weights, bias?). Weights with fewer channels than the input "
                "make groups.",
                3, dilated, kPadsWithZeros, infer_conv),
        product("depthwise_conv_2d",
                "Of (NHWC input, 1HWO weights, bias?), with any depth multiplier.", 3, dilated,
                kPadsWithZeros | kWeightsChannelsLast, infer_depthwise),
        product("transpose_conv_2d",
                "Of (NHWC input, OHWI weights, bias?): the transpose of the convolution that takes "
                "a picture of `size` to the input's size.",
                3, sliding({list("size", 2, 1, kMaxTensorBytes)}), 0, infer_transpose_conv,
                {kFewPhases}),
        product("fully_connected", "Of (input [..., K], weights [N, K], bias?).", 3, bounded(),
                kMatrix, infer_fully_connected),
        product("batch_matmul",
                "Of (input [..., M, K], weights [..., K, N]); the batches broadcast.", 2, bounded(),
                kMatrix | kWeightsChannelsLast, infer_batch_matmul),
        {"round_rows",
         "x with each row rounded to the 256 levels of its range, as an `asymmetric` "
         "`quantize_input` does.",
         {1, 1},
         {},
         kMixesFloats,
         infer_rows,
         {kFloatOnly}},
    };
}

}  // namespace npu::umd
