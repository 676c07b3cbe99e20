// SPDX-License-Identifier: MIT
// Products of plain integers, and of weights in blocks.
#include "umd/graph/block_weights.hpp"
#include "umd/import/onnx/heads.hpp"
#include "umd/import/onnx/narrow.hpp"
#include "umd/import/onnx/quantized.hpp"
#include "umd/import/onnx/windows.hpp"

namespace npu::umd::onnx {

namespace {

// A list of a's parameters has one for each row. One number has no axes.
Value of_rows(const Value& x) {
    return !x ? x : x.count() == 1 ? reshaped(x, {}) : x.rank() == 1 ? along(x, 0, 2) : x;
}

Value of_columns(const Value& x) {
    return x && x.count() == 1 ? reshaped(x, {}) : x;
}

Value matmul_integer(Mapping& m) {
    return integer_matmul(m.in(0), m.in(1), m.optional_in(2), m.optional_in(3));
}

Value conv_integer(Mapping& m) {
    return apply("byte_convolution", {m.in(0), m.in(1), m.optional_in(2), m.optional_in(3)},
                 convolution_attributes(m, m.in(0), m.in(1)));
}

Value rescaled(const Value& sums, const Value& a_scales, const Value& b_scales, const Value& bias) {
    const Value steps = widened(of_rows(a_scales)) * widened(of_columns(b_scales));
    const Value real = cast(sums, DataType::Float32) * steps;
    const Value result = bias ? real + widened(bias) : real;
    expect(result.shape() == sums.shape(), "its scales or its bias do not fit {}", sums.shape());
    return cast(result, b_scales.type());
}

Value matmul_integer_to_float(Mapping& m) {
    const Value sums = integer_matmul(m.in(0), m.in(1), m.optional_in(4), m.optional_in(5));
    return rescaled(sums, m.in(2), m.in(3), m.optional_in(6));
}

Value dynamic_quantize_matmul(Mapping& m) {
    const Values a = m.builder.add("dynamic_quantize", {m.in()});
    const Value sums = integer_matmul(a[0], m.in(1), a[2], m.optional_in(3));
    return rescaled(sums, a[1], m.in(2), m.optional_in(4));
}

Value attention(Mapping& m) {
    const Value sums = integer_matmul(m.in(0), m.in(1), m.optional_in(6), m.optional_in(7));
    return attend_packed(m, rescaled(sums, m.in(3), m.in(4), m.in(2)), m.optional_in(5),
                         m.optional_in(8), {});
}

std::int64_t bits_of(const Mapping& m) {
    const std::int64_t bits = m.integer("bits", 4);
    refuse_if(bits != 2 && bits != 4 && bits != 8, fmt::format("codes of {} bits", bits));
    return bits;
}

// Packed zero points start a byte for each row of scales.
Value unpacked_zero_points(const Value& bytes, const Shape& scales, std::int64_t bits) {
    Shape shape = scales;
    shape.back() = divide_up(scales.back() * bits, 8);
    const Value rows = reshaped(bytes, shape);
    if (rows.is_known()) {
        return unpacked(rows, bits, scales.back());
    }
    shape.back() = 1;
    const Value ones = broadcast(bytes.builder().reals({1}), shape);
    return dequantized({rows, ones, ones * 0, bits, scales.back(), scales.back()});
}

// Each block of x as 8 bits with a scale of its own would have it.
Value rounded_in_blocks(const Value& x, std::int64_t block) {
    const std::int64_t depth = x.shape().back();
    const std::int64_t blocks = divide_up(depth, block);
    const Value rows = widened(reshaped(x, {x.count() / depth, depth}));
    const Value parts =
        reshaped(padded(rows, {0, 0, 0, blocks * block - depth}), {rows.shape()[0], blocks, block});
    const Value most = reduced("reduce_max", apply("abs", {parts}), {2});
    const Value inverse = select(compare("equal", most, most.scalar(0)), most, 127 / most);
    const Value real = apply("round", {parts * inverse}) * (most / most.scalar(127));
    return reshaped(sliced(reshaped(real, {rows.shape()[0], blocks * block}), 1, 0, depth),
                    x.shape());
}

// `accuracy_level` allows this, and ONNX Runtime does it where it has a kernel: with AVX-512, here.
bool rounds_its_input(const Mapping& m, const BlockWeights& w) {
    constexpr std::int64_t kInt8Level = 4;
    const bool has_kernel = w.bits != 2 || (w.block >= 32 && w.block <= 128);
    return m.integer("accuracy_level", 0) == kInt8Level && has_kernel && w.codes.is_fixed() &&
           !(m.has_input(3) && is_float(m.in(3).type()));
}

Value matmul_nbits(Mapping& m) {
    refuse_if(m.has_input(4), "group indices");
    refuse_if(m.flag("weight_prepacked"), "weights that are packed for another device");
    const std::int64_t bits = bits_of(m);
    const std::int64_t block = m.integer("block_size");
    const std::int64_t depth = m.integer("K");
    const std::int64_t channels = m.integer("N");
    expect(block > 0 && block * bits % 8 == 0 && depth > 0 && channels > 0,
           "it has {} rows of {} weights in blocks of {}", channels, depth, block);
    expect(m.in(1).type() == DataType::UInt8, "its weights are not uint8");
    const Shape blocks{channels, divide_up(depth, block)};
    BlockWeights w{reshaped(m.in(1), {channels, blocks[1] * block * bits / 8}),
                   reshaped(m.in(2), blocks),
                   {},
                   bits,
                   block,
                   depth};
    if (m.has_input(3)) {
        w.zero_points = is_float(m.in(3).type()) ? reshaped(m.in(3), blocks)
                                                 : unpacked_zero_points(m.in(3), blocks, bits);
    }
    expect(m.in().rank() > 0 && m.shape().back() == depth,
           "its input has the shape {} in place of [..., {}]", m.shape(), depth);
    const Value x = rounds_its_input(m, w) ? rounded_in_blocks(m.in(), block) : m.in();
    return block_product(x, w, m.optional_in(5), m.in().type());
}

Value gather_block_quantized(Mapping& m) {
    Codes data = codes_of(m, 0);
    const std::size_t rank = data.shape.size();
    const std::size_t axis = resolve_axis(m.integer("gather_axis", 0), rank);
    const std::size_t quantized = resolve_axis(m.integer("quantize_axis", 1), rank);
    const std::int64_t block = m.integer("block_size", 128);
    const Value scales = m.in(2);
    expect(block > 0 && scales.rank() == rank, "its scales do not fit blocks of {}", block);
    Value zero_points = integer_input(m, 3);
    if (narrow_bits(m.tensors.source.tensors[m.op.inputs[0]].type) == 0) {
        expect(quantized + 1 == rank && axis != quantized,
               "its bytes are not packed along their last axis");
        data.bits = bits_of(m);
        data.shape.back() *= 8 / data.bits;
        zero_points =
            zero_points ? unpacked_zero_points(zero_points, scales.shape(), data.bits) : Value();
    } else if (!zero_points && data.bytes.type() == DataType::UInt8) {
        zero_points = broadcast(data.bytes.whole(0), scales.shape());
    }
    const Value indices = apply("wrap_indices", {m.in(1), m.in(1).whole(data.shape[axis])});
    if (quantized + 1 == rank && axis != quantized) {
        return block_rows({data.bytes, scales, zero_points, data.bits, block, data.shape.back()},
                          indices, axis, scales.type());
    }
    const Value table =
        apply("dequantize_linear", {integer_input(m, 0), scales, zero_points},
              {{"axis", static_cast<std::int64_t>(quantized)}, {"block", block}}, scales.type());
    return gathered(table, axis, indices);
}

}  // namespace

Value integer_matmul(const Value& a, const Value& b, const Value& a_zeros, const Value& b_zeros) {
    return apply("byte_matmul", {a, b, of_rows(a_zeros), of_columns(b_zeros)});
}

Mappers integer_mappers() {
    return {
        {"ConvInteger", conv_integer, "auto_pad dilations group kernel_shape pads strides"},
        {"MatMulInteger", matmul_integer},
        {"com.microsoft.DynamicQuantizeMatMul", dynamic_quantize_matmul},
        {"com.microsoft.GatherBlockQuantized", gather_block_quantized,
         "bits block_size gather_axis quantize_axis"},
        {"com.microsoft.MatMulIntegerToFloat", matmul_integer_to_float},
        {"com.microsoft.MatMulNBits", matmul_nbits,
         "K N accuracy_level bits block_size weight_prepacked"},
        {"com.microsoft.QAttention", attention,
         "do_rotary mask_filter_value num_heads past_present_share_buffer scale unidirectional"},
    };
}

}  // namespace npu::umd::onnx
