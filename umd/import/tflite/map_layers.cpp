// SPDX-License-Identifier: MIT
// Convolutions, matrix products, pooling, resizing and detection.
#include <flatbuffers/flexbuffers.h>

#include <array>
#include <cstring>

#include "umd/import/tflite/mapping.hpp"
#include "umd/import/tflite/reader.hpp"

namespace npu::umd::tflite {
namespace {

constexpr std::int64_t kInt32Code = 2;

const Shape& picture_shape(const Mapping& m, std::size_t index) {
    expect(m.in(index).rank() == 4, "its input {} has the shape {}, not four dimensions", index,
           m.shape(index));
    return m.shape(index);
}

// Strides, dilations if the operator has them, and the padding for a picture of this size.
Attributes sliding(const Mapping& m, const Shape& picture, std::int64_t height,
                   std::int64_t width) {
    Attributes attributes =
        activated(m, {{"strides", Integers{option(m, "stride_h"), option(m, "stride_w")}}});
    if (m.has("dilation_h_factor")) {
        attributes.set("dilations",
                       Integers{option(m, "dilation_h_factor"), option(m, "dilation_w_factor")});
    }
    if (is_same_padded(m)) {
        const auto [y, x] = window_of(attributes, height, width);
        expect(y.stride > 0 && x.stride > 0, "its strides are not both positive");
        const std::int64_t rows = same_padding(picture[1], y.stride, y.span());
        const std::int64_t columns = same_padding(picture[2], x.stride, x.span());
        attributes.set("padding",
                       Integers{rows / 2, rows - rows / 2, columns / 2, columns - columns / 2});
    }
    return attributes;
}

// With float activations and int8 weights, LiteRT quantizes the input anew at each run.
Value product(const Mapping& m, std::string_view kind, const Values& inputs, Attributes attributes,
              bool asymmetric) {
    if (is_float(m.output().type) && !is_float(m.in(1).type())) {
        attributes.set("quantize_input", asymmetric ? "asymmetric" : "symmetric");
    }
    return finish(m, kind, inputs, std::move(attributes));
}

// The graph takes the width of an int16 layer's sums from its bias, so a missing one may be needed.
Value bias_of(const Mapping& m, std::size_t index) {
    if (m.has_input(index) || option(m, "quantized_bias_type") != kInt32Code) {
        return m.optional_in(index);
    }
    return broadcast(m.builder.integers({0}, DataType::Int32), {m.shape(1)[0]});
}

// The same as `sliding`, for a window that the weights give.
Attributes convolving(const Mapping& m, const Shape& picture) {
    const Shape& weights = picture_shape(m, 1);
    refuse_if(m.in(1).type() == DataType::Int8 && m.in(1).quantization().zero_point() != 0,
              "int8 weights whose zero point is not 0");
    return sliding(m, picture, weights[1], weights[2]);
}

Value map_conv(Mapping& m) {
    const Attributes attributes = convolving(m, picture_shape(m, 0));
    const std::vector<float>& scales = m.in(1).quantization().scales;
    const bool scales_differ =
        std::ranges::adjacent_find(scales, std::not_equal_to{}) != scales.end();
    return product(m, "conv_2d", {m.in(0), m.in(1), bias_of(m, 2)}, attributes,
                   scales_differ || m.shape(0)[3] != m.shape(1)[3]);
}

Value map_depthwise(Mapping& m) {
    const Attributes attributes = convolving(m, picture_shape(m, 0));
    return product(m, "depthwise_conv_2d", {m.in(0), m.in(1), m.optional_in(2)}, attributes, true);
}

Value transpose_conv(const Mapping& m, const Value& input, std::size_t bias, const Shape& output) {
    expect(output.size() == 4, "its output shape {} has not four dimensions", output);
    Attributes attributes = convolving(m, output);
    attributes.set("size", dimensions(output, 1, 3));
    return product(m, "transpose_conv_2d", {input, m.in(1), bias_of(m, bias)}, attributes, true);
}

// Where the output's shape is an input, the file's shape is compiled in, and another fails the run.
Value map_transpose_conv(Mapping& m) {
    if (m.in(0).is_known()) {
        return transpose_conv(m, m.in(2), 3, m.values(0));
    }
    const Shape stated = m.output().shape;
    expect(m.shape(0) == Shape{4} && stated.size() == 4, "its output's shape is not known");
    const Value input =
        checked(m.in(2), apply("equal", {m.in(0), m.builder.integers(stated, DataType::Int32)}),
                fmt::format("the output's shape must be {}, as it was compiled", stated));
    return transpose_conv(m, input, 3, stated);
}

// MediaPipe's operator has no operand for the output's shape. Its options are a C struct, whose
// padding counts from 1 where the schema's counts from 0.
Value map_transpose_bias(Mapping& m) {
    std::array<std::int32_t, 3> fields{};
    expect(m.op.custom_options.size() >= sizeof fields, "its options are malformed");
    std::memcpy(fields.data(), m.op.custom_options.data(), sizeof fields);
    SourceOperator op = m.op;
    op.attributes = {
        {"padding", std::int64_t{fields[0]} - 1}, {"stride_w", fields[1]}, {"stride_h", fields[2]}};
    const Mapping usual{op, m.tensors};

    Shape output = picture_shape(m, 0);
    for (const std::size_t axis : {1, 2}) {
        const std::int64_t stride = std::clamp<std::int64_t>(fields[3 - axis], 0, kMaxWindowField);
        output[axis] = (output[axis] - 1) * stride +
                       (is_same_padded(usual) ? stride : picture_shape(m, 1)[axis]);
    }
    return transpose_conv(usual, m.in(0), 2, output);
}

Value map_fully_connected(Mapping& m) {
    refuse_if(m.flag("weights_format"), "shuffled weights");
    const Shape& weights = m.shape(1);
    // LiteRT then quantizes the input in a way that an option of free form describes.
    refuse_if(m.tensors.source.tensors[m.op.inputs[1]].type == kInt2 && is_float(m.in().type()),
              "int2 weights with a float input");
    expect(weights.size() == 2 && weights[1] > 0, "its weights have the shape {}", weights);
    const Value input = m.flag("keep_num_dims")
                            ? m.in()
                            : reshaped(m.in(), {m.in().count() / weights[1], weights[1]});
    return product(m, "fully_connected", {input, m.in(1), bias_of(m, 2)}, activated(m),
                   m.flag("asymmetric_quantize_inputs"));
}

Value map_batch_matmul(Mapping& m) {
    const auto operand = [&](const Value& x, std::string_view adjoint) {
        return m.flag(adjoint) && x.rank() >= 2 ? swapped(x) : x;
    };
    return product(m, "batch_matmul", {operand(m.in(0), "adj_x"), operand(m.in(1), "adj_y")}, {},
                   m.flag("asymmetric_quantize_inputs"));
}

Map pool(std::string_view kind) {
    return [=](Mapping& m) {
        const Integers window{option(m, "filter_height"), option(m, "filter_width")};
        Attributes attributes = sliding(m, picture_shape(m, 0), window[0], window[1]);
        attributes.set("window", window);
        if (kind == "max_pool_2d") {
            attributes.set("nan", "ignore");
        }
        return finish(m, kind, m.all_inputs(), attributes);
    };
}

Map resize(const char* kind) {
    return [=](Mapping& m) {
        return finish(m, kind, {m.in()},
                      {{"size", m.values(1)},
                       {"align_corners", m.flag("align_corners")},
                       {"half_pixel_centers", m.flag("half_pixel_centers")}});
    };
}

// Files often leave this operator's outputs undescribed.
Value map_detection(Mapping& m) {
    const std::vector<std::uint8_t>& bytes = m.op.custom_options;
    std::vector<std::uint8_t> visited;
    expect(flexbuffers::VerifyBuffer(bytes.data(), bytes.size(), &visited),
           "its options are malformed");
    const flexbuffers::Map map = flexbuffers::GetRoot(bytes).AsMap();
    Attributes options{{"detections_per_class", 100}};
    for (const char* name : {"num_classes", "max_detections", "max_classes_per_detection",
                             "detections_per_class", "use_regular_nms"}) {
        if (map[name].IsIntOrUint() || map[name].IsBool()) {
            options.set(name, map[name].AsInt64());
        }
    }
    for (const char* name :
         {"nms_score_threshold", "nms_iou_threshold", "y_scale", "x_scale", "h_scale", "w_scale"}) {
        if (map[name].IsNumeric()) {
            options.set(name, map[name].AsDouble());
        }
    }
    return m.give(m.builder.add("detection_postprocess", m.all_inputs(), options,
                                std::vector<Encoding>(4, DataType::Float32)));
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

        {"Convolution2DTransposeBias", map_transpose_bias},
        {"TFLite_Detection_PostProcess", map_detection},
    };
}

}  // namespace npu::umd::tflite
