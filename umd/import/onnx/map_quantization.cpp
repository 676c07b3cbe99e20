// SPDX-License-Identifier: MIT
// Conversions between floats and plain integers.
#include "umd/graph/block_weights.hpp"
#include "umd/import/onnx/narrow.hpp"
#include "umd/import/onnx/quantized.hpp"

namespace npu::umd::onnx {
namespace {

const SourceTensor& source_of(const Mapping& m, std::size_t index) {
    expect(m.has_input(index), "its input {} is missing", index);
    return m.tensors.source.tensors[m.op.inputs[index]];
}

// The inputs are a tensor, its scale and its zero point, if it has one.
Value dequantized(const Values& inputs, std::int64_t axis, std::int64_t block = 0,
                  DataType type = DataType::Float32) {
    expect(!inputs[2] || inputs[2].type() == inputs[0].type(),
           "its zero points do not match its scales or its type");
    return apply("dequantize_linear", inputs, {{"axis", axis}, {"block", block}}, type);
}

Value quantized(const Values& inputs, DataType type, std::int64_t axis = 0,
                std::int64_t block = 0) {
    refuse_if(is_float(type) || size_of(type) > 2, "outputs that are float or have over 16 bits");
    return apply("quantize_linear", inputs, {{"axis", axis}, {"block", block}, {"nan_is_least", 1}},
                 type);
}

DataType output_type(const Mapping& m, DataType fallback) {
    return m.flag("output_dtype") ? data_type(m.integer("output_dtype")) : fallback;
}

Value quantize_linear(Mapping& m) {
    refuse_if(m.flag("precision"), "a precision of its own");
    const DataType type = m.has_input(2) ? m.in(2).type() : output_type(m, DataType::UInt8);
    return quantized({m.in(0), m.in(1), m.optional_in(2)}, type, m.integer("axis", 1),
                     m.integer("block_size", 0));
}

Value dequantize_linear(Mapping& m) {
    expect(m.has_input(0), "its input 0 is missing");
    return dequantized({integer_input(m, 0), m.in(1), integer_input(m, 2)}, m.integer("axis", 1),
                       m.integer("block_size", 0), output_type(m, m.in(1).type()));
}

Value dynamic_quantize_linear(Mapping& m) {
    return m.give(m.builder.add("dynamic_quantize", {m.in()}));
}

}  // namespace

Codes codes_of(const Mapping& m, std::size_t index) {
    const SourceTensor& source = source_of(m, index);
    const std::int64_t bits = narrow_bits(source.type);
    if (bits == 0) {
        return {m.in(index), 8, m.shape(index)};
    }
    refuse_if(source.role != TensorRole::Constant || !source.shape,
              fmt::format("{}-bit tensors that are not initializers", bits));
    const DataType type = is_signed_narrow(source.type) ? DataType::Int8 : DataType::UInt8;
    const Shape& shape = *source.shape;
    TensorInfo{source.name, source.role, type, shape}.validate();
    const std::int64_t count = element_count(shape);
    const Value flat = m.builder.constant(type, {divide_up(count * bits, 8)}, source.data);
    if (shape.empty() || shape.back() * bits % 8 != 0) {
        return {reshaped(unpacked(flat, bits, count), shape), 8, shape};
    }
    Shape packed = shape;
    packed.back() = shape.back() * bits / 8;
    return {m.builder.constant(type, packed, source.data), bits, shape};
}

Value integer_input(const Mapping& m, std::size_t index) {
    if (!m.has_input(index)) {
        return {};
    }
    const Codes codes = codes_of(m, index);
    return codes.bits == 8 ? codes.bytes : unpacked(codes.bytes, codes.bits, codes.shape.back());
}

Value real_input(const Mapping& m, std::size_t index, std::int64_t axis) {
    refuse_if(m.in(index + 1).rank() > 1 && m.in(index + 1).count() > 1, "scales for each batch");
    return dequantized({m.in(index), m.in(index + 1), m.optional_in(index + 2)}, axis);
}

Value quantized_output(const Mapping& m, const Value& real, std::size_t index, DataType type) {
    refuse_if(m.in(index).count() != 1, "several scales for its output");
    const Value zero_point = m.optional_in(index + 1);
    return quantized({real, widened(m.in(index)), zero_point},
                     zero_point ? zero_point.type() : type);
}

Mappers quantization_mappers() {
    return {
        {"DequantizeLinear", dequantize_linear, "axis block_size output_dtype"},
        {"DynamicQuantizeLinear", dynamic_quantize_linear},
        {"QuantizeLinear", quantize_linear, "axis block_size output_dtype precision saturate",
         FloatInputs::OfAnyTypes},
        {"com.microsoft.DequantizeLinear", dequantize_linear, "axis"},
        {"com.microsoft.QuantizeLinear", quantize_linear, "axis"},
    };
}

}  // namespace npu::umd::onnx
