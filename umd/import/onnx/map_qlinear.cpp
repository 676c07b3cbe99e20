// SPDX-License-Identifier: MIT
// Operators that list each 8-bit tensor with its scale and zero point. Each becomes its float form
// between two conversions, which the pass `fold-quantization` puts back on integers.
#include "umd/import/onnx/quantized.hpp"
#include "umd/import/onnx/reader.hpp"

namespace npu::umd::onnx {
namespace {

// What one of ONNX's own operators gives for these inputs, with this one's attributes and `more`.
Value float_form(Mapping& m, std::string_view kind, const Values& inputs, std::int64_t opset = 13,
                 SourceAttributes more = {}) {
    SourceOperator op = m.op;
    op.kind = kind;
    op.attributes.merge(more);
    op.inputs.clear();
    for (const Value& x : inputs) {
        op.inputs.push_back(x ? m.op.inputs[0] : kNoTensor);
    }
    Mapping inner{.op = op, .tensors = m.tensors, .opset = opset, .replaced_inputs = inputs};
    const Value result = dialect().mappers.at(kind).map(inner);
    m.further_outputs = inner.further_outputs;
    return result;
}

Value single_input(const Mapping& m, std::size_t index) {
    expect(m.in(index + 1).count() == 1, "its input {} has several scales", index);
    return real_input(m, index);
}

Map unary(std::string_view kind) {
    return [=](Mapping& m) {
        return quantized_output(m, float_form(m, kind, {single_input(m, 0)}), 3, m.in().type());
    };
}

Map binary(std::string_view kind) {
    return [=](Mapping& m) {
        const Value real = apply(kind, {single_input(m, 0), single_input(m, 3)});
        return quantized_output(m, real, 6, m.in().type());
    };
}

Map pool(std::string_view kind) {
    return [=](Mapping& m) {
        expect(m.in().rank() >= 3, "a tensor of shape {} has no spatial axis", m.shape());
        Integers order = sequence(std::ssize(m.shape()));
        if (m.flag("channels_last")) {
            std::rotate(order.begin() + 1, order.end() - 1, order.end());
        }
        const Value real = float_form(m, kind, {transposed(single_input(m, 0), order)});
        return transposed(quantized_output(m, real, 3, m.in().type()), inverse(order));
    };
}

Value softmax(Mapping& m) {
    const std::int64_t opset = m.integer("opset");
    const Value real = float_form(m, "Softmax", {single_input(m, 0)}, opset);
    // ONNX Runtime multiplies by the whole number of steps in 1, in place of dividing by the scale.
    const Value steps = apply("floor", {1 / reshaped(m.in(3), {})});
    return quantized_output(m, real * (steps * reshaped(m.in(3), {})), 3, m.in().type());
}

Value concat(Mapping& m) {
    expect(m.op.inputs.size() >= 5 && m.op.inputs.size() % 3 == 2, "it has {} inputs",
           m.op.inputs.size());
    Values parts;
    for (std::size_t i = 2; i < m.op.inputs.size(); i += 3) {
        parts.push_back(quantized_output(m, single_input(m, i), 0, m.in(i).type()));
    }
    return joined(parts, resolve_axis(m.integer("axis"), parts[0].rank()));
}

Value where(Mapping& m) {
    const auto branch = [&](std::size_t index) {
        return quantized_output(m, single_input(m, index), 7, m.in(index).type());
    };
    const Value chosen = branch(1);
    return select(m.in(0), chosen, branch(4));
}

// A bias counts in steps of the sums.
Value real_bias(const Value& bias, const Value& step, std::int64_t axis) {
    return apply("dequantize_linear", {bias, step}, {{"axis", axis}}, DataType::Float32);
}

Value conv(Mapping& m) {
    const Value bias = m.has_input(8) ? real_bias(m.in(8), m.in(1) * m.in(4), 0) : Value();
    const Value x = real_input(m, 0, 1);
    return quantized_output(m, convolution(m, x, real_input(m, 3, 0), bias), 6, m.in(7).type());
}

Value matmul(Mapping& m) {
    const Value real = apply("matmul", {real_input(m, 0, -2), real_input(m, 3, -1)});
    return quantized_output(m, real, 6, m.in(7).type());
}

Value gemm(Mapping& m) {
    expect(m.in(0).rank() == 2 && m.in(3).rank() == 2, "its operands are not matrices");
    expect(m.in(1).count() == 1, "its input 0 has several scales");
    const auto turned = [&](const Value& x, const char* flag) {
        return m.flag(flag) ? swapped(x) : x;
    };
    const Value a = turned(m.in(0), "transA");
    const Value scale = reshaped(m.in(1), {}) * m.real("alpha", 1);
    const Value step = scale * m.in(4);
    const Shape shape{a.shape()[0], m.shape(3)[m.flag("transB") ? 0 : 1]};
    const Value c = m.optional_in(6);
    expect(!c || broadcast_shapes(c.shape(), shape) == shape, "its bias does not fit {}", shape);
    const bool is_list = !c || c.rank() < 2 || c.shape()[0] == 1;
    if (!m.has_input(7) || !is_list) {
        const Value sums =
            integer_matmul(a, turned(m.in(3), "transB"), m.optional_in(2), m.optional_in(5));
        const Value real = cast(c ? sums + c : sums, DataType::Float32) * step;
        return m.has_input(7) ? quantized_output(m, real, 7, a.type()) : real;
    }
    const Value x = apply("dequantize_linear", {a, scale, m.optional_in(2)});
    const Value weights = turned(real_input(m, 3, m.flag("transB") ? 0 : 1), "transB");
    const Value bias = c ? real_bias(broadcast(reshaped(c, {c.count()}), {shape[1]}), step, 0) : c;
    return quantized_output(m, apply("matmul", {x, weights, bias}), 7, a.type());
}

// The weights are [directions, K, N], with parameters for each direction or for each column.
Value dynamic_lstm(Mapping& m) {
    constexpr std::size_t kFirstScales = 8;
    Values inputs{m.in()};
    for (std::size_t i = 1; i < kFirstScales; ++i) {
        inputs.push_back(i < 3 ? m.in(i) : m.optional_in(i));
    }
    for (const std::size_t i : {1, 2}) {
        expect(m.in(i).rank() == 3, "its weights have the shape {}", m.shape(i));
        const auto by_rows = [&](const Value& x) {
            const std::int64_t directions = std::max<std::int64_t>(m.shape(i)[0], 1);
            return cast(reshaped(x, {directions, x.count() / directions, 1}), DataType::Float32);
        };
        const Value steps = cast(swapped(m.in(i)), DataType::Float32);
        const std::size_t scales = kFirstScales + 2 * (i - 1);
        inputs[i] = (steps - by_rows(m.in(scales + 1))) * by_rows(m.in(scales));
    }
    return float_form(m, "LSTM", inputs, 13, {{"quantize_inputs", std::int64_t{1}}});
}

}  // namespace

Mappers qlinear_mappers() {
    return {
        {"QLinearConv", conv, "auto_pad dilations group kernel_shape pads strides"},
        {"QLinearMatMul", matmul},
        {"com.microsoft.DynamicQuantizeLSTM", dynamic_lstm,
         "activation_alpha activation_beta activations clip direction hidden_size input_forget"},
        {"com.microsoft.QGemm", gemm, "alpha transA transB"},
        {"com.microsoft.QLinearAdd", binary("add")},
        {"com.microsoft.QLinearAveragePool", pool("AveragePool"),
         "auto_pad ceil_mode channels_last count_include_pad kernel_shape pads strides"},
        {"com.microsoft.QLinearConcat", concat, "axis"},
        {"com.microsoft.QLinearGlobalAveragePool", pool("GlobalAveragePool"), "channels_last"},
        {"com.microsoft.QLinearLeakyRelu", unary("LeakyRelu"), "alpha"},
        {"com.microsoft.QLinearMul", binary("mul")},
        {"com.microsoft.QLinearReduceMean", unary("ReduceMean"), "axes keepdims"},
        {"com.microsoft.QLinearSigmoid", unary("Sigmoid")},
        {"com.microsoft.QLinearSoftmax", softmax, "axis opset"},
        {"com.microsoft.QLinearWhere", where},
    };
}

}  // namespace npu::umd::onnx
