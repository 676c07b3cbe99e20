// SPDX-License-Identifier: MIT
// Operators on plain integers that are told their scales.
#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {
namespace {

// The inputs are a tensor, its scale and its zero point, if it has one.
Value dequantized(const Values& inputs, std::int64_t axis, std::int64_t block = 0,
                  DataType type = DataType::Float32) {
    expect(!inputs[2] || inputs[2].type() == inputs[0].type(),
           "its zero points do not match its scales or its type");
    return apply("dequantize_linear", inputs, {{"axis", axis}, {"block", block}}, type);
}

Value quantized(const Mapping& m, const Values& inputs, DataType type) {
    refuse_if(is_float(type) || size_of(type) > 2, "outputs that are float or have over 16 bits");
    return apply("quantize_linear", inputs,
                 {{"axis", m.integer("axis", 1)},
                  {"block", m.integer("block_size", 0)},
                  {"nan_is_least", 1}},
                 type);
}

DataType output_type(const Mapping& m, DataType fallback) {
    return m.flag("output_dtype") ? data_type(m.integer("output_dtype")) : fallback;
}

Value quantize_linear(Mapping& m) {
    refuse_if(m.flag("precision"), "a precision of its own");
    const DataType type = m.has_input(2) ? m.in(2).type() : output_type(m, DataType::UInt8);
    return quantized(m, {m.in(0), m.in(1), m.optional_in(2)}, type);
}

Value dequantize_linear(Mapping& m) {
    return dequantized({m.in(0), m.in(1), m.optional_in(2)}, m.integer("axis", 1),
                       m.integer("block_size", 0), output_type(m, m.in(1).type()));
}

// The QLinear operators list each tensor with its scale and zero point.
Value real_input(const Mapping& m, std::size_t index, std::int64_t axis) {
    refuse_if(m.in(index + 1).rank() > 1 && m.in(index + 1).count() > 1, "scales for each batch");
    return dequantized({m.in(index), m.in(index + 1), m.in(index + 2)}, axis);
}

Value quantized_output(const Mapping& m, const Value& real) {
    refuse_if(m.in(6).count() != 1, "several scales for its output");
    return quantized(m, {real, widened(m.in(6)), m.in(7)}, m.in(7).type());
}

Value qlinear_conv(Mapping& m) {
    const Value bias = m.has_input(8) ? dequantized({m.in(8), m.in(1) * m.in(4), {}}, 0) : Value();
    const Value x = real_input(m, 0, 1);
    return quantized_output(m, convolution(m, x, real_input(m, 3, 0), bias));
}

Value qlinear_matmul(Mapping& m) {
    return quantized_output(m, apply("matmul", {real_input(m, 0, -2), real_input(m, 3, -1)}));
}

}  // namespace

Mappers quantization_mappers() {
    return {
        {"DequantizeLinear", dequantize_linear, "axis block_size output_dtype"},
        {"QLinearConv", qlinear_conv, "auto_pad dilations group kernel_shape pads strides"},
        {"QLinearMatMul", qlinear_matmul},
        {"QuantizeLinear", quantize_linear, "axis block_size output_dtype precision saturate",
         FloatInputs::OfAnyTypes},
    };
}

}  // namespace npu::umd::onnx
