// SPDX-License-Identifier: MIT
// Convolutions, matrix products, pooling, resizing, LSTM and detection.
#include <algorithm>
#include <numeric>

#include "umd/import/tflite/mapping.hpp"
#include "umd/import/tflite/options.hpp"

namespace npu::umd::tflite {
namespace {

enum Padding { kSame, kValid };
constexpr std::int64_t kInt32Code = 2;

Shape picture_shape(Mapping& m, std::size_t index) {
    Shape shape = m.shape(index);
    expect(shape.size() == 4, "its input {} has the shape {}, not four dimensions", index,
           to_string(shape));
    return shape;
}

// Strides, dilations if the operator has them, and the padding for a picture of this size.
Attributes sliding(const Mapping& m, const Shape& picture, std::int64_t height,
                   std::int64_t width) {
    Attributes attributes =
        m.activated({{"strides", Integers{m.option("stride_h"), m.option("stride_w")}}});
    if (m.op.options.has("dilation_h_factor")) {
        attributes.set("dilations",
                       Integers{m.option("dilation_h_factor"), m.option("dilation_w_factor")});
    }
    const Window window = window_of(attributes, height, width);
    expect(m.option("padding") == kSame || m.option("padding") == kValid,
           "its padding is of no known kind");
    if (m.option("padding") == kSame) {
        Integers padding;
        for (const auto& [axis, size] :
             {std::pair(window.y, picture[1]), std::pair(window.x, picture[2])}) {
            const std::int64_t reached =
                (divide_up(size, axis.stride) - 1) * axis.stride + axis.span();
            const std::int64_t total = std::max<std::int64_t>(reached - size, 0);
            padding.insert(padding.end(), {total / 2, total - total / 2});
        }
        attributes.set("padding", padding);
    }
    return attributes;
}

// With float activations and int8 weights, LiteRT quantizes the input anew at each run.
void quantize_input(Mapping& m, Attributes& attributes, bool asymmetric) {
    if (is_float(m.output().type) && !is_float(m.info(m.in(1)).type)) {
        attributes.set("quantize_input", asymmetric ? "asymmetric" : "symmetric");
    }
}

// The graph takes the width of an int16 layer's sums from its bias, so a missing one may be needed.
TensorId bias_of(Mapping& m, std::size_t index, std::int64_t channels) {
    if (m.has_input(index) || m.option("quantized_bias_type") != kInt32Code) {
        return m.optional_in(index);
    }
    const TensorId zero = m.constant(DataType::Int32, {}, {0});
    return m.step("broadcast", {zero}, {{"shape", Integers{channels}}});
}

void require_symmetric_weights(Mapping& m) {
    const TensorInfo weights = m.info(m.in(1));
    refuse_if(weights.type == DataType::Int8 && weights.quantization.zero_point() != 0,
              "int8 weights whose zero point is not 0");
}

void map_conv(Mapping& m) {
    const Shape input = picture_shape(m, 0);
    const Shape weights = picture_shape(m, 1);
    require_symmetric_weights(m);
    Attributes attributes = sliding(m, input, weights[1], weights[2]);
    const std::vector<float> scales = m.info(m.in(1)).quantization.scales;
    const bool scales_differ =
        std::ranges::adjacent_find(scales, std::not_equal_to{}) != scales.end();
    quantize_input(m, attributes, scales_differ || input[3] != weights[3]);
    m.finish("conv_2d", {m.in(0), m.in(1), bias_of(m, 2, weights[0])}, attributes);
}

void map_depthwise(Mapping& m) {
    const Shape weights = picture_shape(m, 1);
    require_symmetric_weights(m);
    Attributes attributes = sliding(m, picture_shape(m, 0), weights[1], weights[2]);
    quantize_input(m, attributes, true);
    m.finish("depthwise_conv_2d", {m.in(0), m.in(1), m.optional_in(2)}, attributes);
}

void transpose_conv(Mapping& m, TensorId input, std::size_t bias, const Shape& output) {
    const Shape weights = picture_shape(m, 1);
    require_symmetric_weights(m);
    expect(output.size() == 4, "its output shape {} has not four dimensions", to_string(output));
    Attributes attributes = sliding(m, output, weights[1], weights[2]);
    attributes.set("size", dimensions(output, 1, 3));
    quantize_input(m, attributes, true);
    m.finish("transpose_conv_2d", {input, m.in(1), bias_of(m, bias, weights[0])}, attributes);
}

// Where the output's shape is an input, the file's shape is compiled in, and another fails the run.
void map_transpose_conv(Mapping& m) {
    if (m.info(m.in(0)).role == TensorRole::Constant) {
        return transpose_conv(m, m.in(2), 3, m.values(0));
    }
    const Shape declared = m.output().shape;
    expect(m.shape(0) == Shape{4} && declared.size() == 4, "its output's shape is not known");
    const TensorId expected = m.constant(DataType::Int32, {4}, declared);
    const TensorId input = m.checked(
        m.in(2), m.test("equal", {m.in(0), expected}),
        fmt::format("the output's shape must be {}, as it was compiled", to_string(declared)));
    transpose_conv(m, input, 3, declared);
}

// MediaPipe's operator has no operand for the output's shape.
void map_transpose_bias(Mapping& m) {
    Shape output = picture_shape(m, 0);
    const Shape weights = picture_shape(m, 1);
    for (const std::size_t axis : {1, 2}) {
        const std::int64_t stride = std::clamp<std::int64_t>(
            m.option(axis == 1 ? "stride_h" : "stride_w"), 0, kMaxWindowField);
        output[axis] =
            (output[axis] - 1) * stride + (m.option("padding") == kSame ? stride : weights[axis]);
    }
    transpose_conv(m, m.in(0), 2, output);
}

void map_fully_connected(Mapping& m) {
    refuse_if(m.option("weights_format") != 0, "shuffled weights");
    const Shape weights = m.shape(1);
    expect(weights.size() == 2 && weights[1] > 0, "its weights have the shape {}",
           to_string(weights));
    TensorId input = m.in(0);
    if (m.option("keep_num_dims") == 0) {
        input = m.reshape(input, {element_count(m.shape(0)) / weights[1], weights[1]});
    }
    Attributes attributes = m.activated();
    quantize_input(m, attributes, m.option("asymmetric_quantize_inputs") != 0);
    m.finish("fully_connected", {input, m.in(1), bias_of(m, 2, weights[0])}, attributes);
}

void map_batch_matmul(Mapping& m) {
    const auto operand = [&](std::size_t index, std::string_view adjoint) {
        Integers order(m.shape(index).size());
        if (m.option(adjoint) == 0 || order.size() < 2) {
            return m.in(index);
        }
        std::iota(order.begin(), order.end(), 0);
        std::swap(order[order.size() - 2], order.back());
        return m.step("transpose", {m.in(index)}, {{"permutation", order}});
    };
    Attributes attributes;
    quantize_input(m, attributes, m.option("asymmetric_quantize_inputs") != 0);
    m.finish("batch_matmul", {operand(0, "adj_x"), operand(1, "adj_y")}, attributes);
}

auto pool(const std::string& kind) {
    return [=](Mapping& m) {
        const Integers window{m.option("filter_height"), m.option("filter_width")};
        Attributes attributes = sliding(m, picture_shape(m, 0), window[0], window[1]);
        attributes.set("window", window);
        if (kind == "max_pool_2d") {
            attributes.set("nan", "ignore");
        }
        m.finish(kind, m.all_inputs(), attributes);
    };
}

auto resize(const char* kind) {
    return [=](Mapping& m) {
        m.finish(kind, {m.in()},
                 {{"size", m.values(1)},
                  {"align_corners", m.option("align_corners")},
                  {"half_pixel_centers", m.option("half_pixel_centers")}});
    };
}

// Where TFLite keeps an LSTM's operands. Gates come in the order input, forget, cell, output.
enum LstmInput : std::size_t {
    kInputWeights = 1,
    kRecurrentWeights = 5,
    kPeepholes = 9,
    kBiases = 12,
    kProjection = 16,
    kHidden = 18,
    kCell = 19,
    kLayerNorms = 20,
};

void map_lstm(Mapping& m) {
    constexpr std::int64_t kTanh = 4;
    refuse_if(m.option("fused_activation_function") != kTanh, "an activation other than tanh");
    refuse_if(m.has_input(kPeepholes + 1), "peephole connections");
    refuse_if(m.has_input(kLayerNorms + 1), "layer normalisation");
    refuse_if(m.option("diagonal_recurrent_tensors") != 0, "diagonal recurrent weights");
    const bool time_major = m.option("time_major") != 0;
    const Attributes swap_time{{"permutation", Integers{1, 0, 2}}};

    // A state may have any shape with the right number of elements.
    const TensorId sequence = time_major ? m.step("transpose", {m.in()}, swap_time) : m.in();
    const Shape steps = m.info(sequence).shape;
    expect(steps.size() == 3 && steps[0] > 0, "its input has the shape {}", to_string(m.shape()));
    std::vector<TensorId> inputs{sequence};
    for (const std::size_t state : {kHidden, kCell}) {
        inputs.push_back(
            m.reshape(m.in(state), {steps[0], element_count(m.shape(state)) / steps[0]}));
    }
    for (const std::size_t gate : {1, 2, 3, 0}) {
        for (const std::size_t first : {kInputWeights, kRecurrentWeights, kBiases}) {
            inputs.push_back(m.has_input(kInputWeights + gate) ? m.in(first + gate) : kNoTensor);
        }
    }
    inputs.insert(inputs.end(), {m.optional_in(kProjection), m.optional_in(kProjection + 1)});

    Attributes attributes{{"cell_clip", m.op.options.real("cell_clip", 0)},
                          {"projection_clip", m.op.options.real("proj_clip", 0)}};
    if (!is_float(m.output().type)) {
        // Before a projection, LiteRT applies the zero point with the opposite sign.
        const Quantization& hidden = m.intermediate(4).quantization;
        attributes.set("hidden_scale", hidden.scale());
        attributes.set("hidden_zero_point",
                       m.has_input(kProjection) ? -hidden.zero_point() : hidden.zero_point());
    }
    const std::vector<TensorId> results =
        m.add("lstm", inputs, attributes, {m.output(), m.info(m.in(kHidden)), m.info(m.in(kCell))});
    m.update(kHidden, results[1]);
    m.update(kCell, results[2]);
    time_major ? m.finish("transpose", {results[0]}, swap_time) : m.define(results[0]);
}

// Files often leave this operator's outputs undescribed.
void map_detection(Mapping& m) {
    std::vector<TensorInfo> like(4);
    for (std::size_t i = 0; i < like.size(); ++i) {
        like[i] = {.name = m.output(i).name, .type = DataType::Float32};
    }
    const std::vector<TensorId> results =
        m.add("detection_postprocess", m.all_inputs(), m.op.options, like);
    for (std::size_t i = 0; i < results.size(); ++i) {
        m.define(results[i], i);
    }
}

}  // namespace

Mappers layer_mappers() {
    return {
        {"AVERAGE_POOL_2D", pool("average_pool_2d")},
        {"BATCH_MATMUL", map_batch_matmul},
        {"CONV_2D", map_conv},
        {"DEPTHWISE_CONV_2D", map_depthwise},
        {"FULLY_CONNECTED", map_fully_connected},
        {"MAX_POOL_2D", pool("max_pool_2d")},
        {"RESIZE_BILINEAR", resize("resize_bilinear")},
        {"RESIZE_NEAREST_NEIGHBOR", resize("resize_nearest")},
        {"TRANSPOSE_CONV", map_transpose_conv},
        {"UNIDIRECTIONAL_SEQUENCE_LSTM", map_lstm},
        {kDetectionOperator, map_detection},
        {kTransposeBiasOperator, map_transpose_bias},
    };
}

}  // namespace npu::umd::tflite
