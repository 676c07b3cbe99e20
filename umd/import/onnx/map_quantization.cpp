// SPDX-License-Identifier: MIT
// ONNX's integer tensors are plain, and each operator is told their scales, while the graph's
// tensors carry their own. A reshape, which moves nothing, puts the scales on or takes them off.
#include <algorithm>
#include <cmath>

#include "umd/graph/elements.hpp"
#include "umd/import/onnx/integer_layers.hpp"
#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {
namespace {

struct Parameters {
    Value scale;
    std::optional<Value> zero_point;
    std::int64_t axis = 0;  // if there are several scales
    std::int64_t block =
        0;  // how many neighbours along it share one, if not all that lie across it
};

// As the quantization of the tensor that holds `x`, if the graph can state it.
std::optional<Quantization> quantization_of(const Value& x, const Parameters& p, DataType type) {
    const bool known = p.scale.is_constant() && (!p.zero_point || p.zero_point->is_constant());
    if (!known || p.block != 0 || p.scale.type() != DataType::Float32 || p.scale.count() == 0 ||
        type == DataType::UInt16) {
        return {};
    }
    Quantization q{.scales = p.scale.reals()};
    for (const std::int64_t zero : p.zero_point ? p.zero_point->integers() : Integers()) {
        q.zero_points.push_back(static_cast<std::int32_t>(zero));
    }
    q.zero_points.resize(q.scales.size());
    if (q.per_channel()) {
        q.axis = static_cast<std::int32_t>(x.order()[resolve_axis(p.axis, x.rank())]);
    }
    const auto usable = [](float scale) { return std::isnormal(scale) && scale > 0; };
    return std::ranges::all_of(q.scales, usable) ? std::optional(q) : std::nullopt;
}

// A scale or a zero point, in a shape that broadcasts with `x`.
Value spread(const Value& parameter, const Value& x, const Parameters& p) {
    if (parameter.count() == 1) {
        return reshaped(parameter, {});
    }
    const std::size_t axis = resolve_axis(p.axis, x.rank());
    if (p.block == 0) {
        expect(parameter.count() == x.shape()[axis], "it has {} scales for an axis of {}",
               parameter.count(), x.shape()[axis]);
        return along(parameter, axis, x.rank());
    }
    expect(p.block > 0 && parameter.rank() == x.rank(), "its scales do not fit blocks of {}",
           p.block);
    Integers blocks = sequence(x.shape()[axis]);
    for (std::int64_t& block : blocks) {
        block /= p.block;
    }
    return gathered(parameter, axis, integer_list(x.builder(), blocks));
}

void check(const Parameters& p, DataType stored) {
    refuse_if(is_float(stored) || stored == DataType::Bool || stored == DataType::UInt32 ||
                  stored == DataType::Int64,
              fmt::format("quantized {}", name_of(stored)));
    refuse_if(!is_float(p.scale.type()), "scales that are not float");
    expect(p.block != 0 || (p.scale.rank() <= 1 && (!p.zero_point || p.zero_point->rank() <= 1)),
           "its scales or zero points are not a number or a list");
    expect(!p.zero_point ||
               (p.zero_point->type() == stored && p.zero_point->count() == p.scale.count()),
           "its zero points do not match its scales or its type");
}

TensorId relabelled(Builder& builder, TensorId id, const Quantization& quantization) {
    const TensorInfo info = builder.tensor(id);
    if (const std::optional<Node> node = builder.writer(id); node && node->kind == "reshape") {
        const Tensor& source = builder.tensor(node->inputs[0]);
        if (source.shape == info.shape && source.quantization == quantization) {
            return node->inputs[0];
        }
    }
    return builder.add("reshape", {id}, {{"shape", info.shape}}, info.type, quantization);
}

Value dequantized(const Value& x, const Parameters& p, DataType type) {
    check(p, x.type());
    Builder& builder = x.builder();
    if (const std::optional<Quantization> q = quantization_of(x, p, x.type())) {
        return x.laid_alike(
            builder.add("dequantize", {relabelled(builder, x.stored(), *q)}, {}, type));
    }
    Value steps = cast(x, DataType::Float32);
    if (p.zero_point) {
        steps = steps - cast(spread(*p.zero_point, x, p), DataType::Float32);
    }
    return cast(steps * spread(p.scale, x, p), type);
}

// Weights from training with quantization come as floats, and are quantized here once.
TensorId quantized_constant(Builder& builder, TensorId real, DataType type, const Quantization& q) {
    const Shape shape = builder.tensor(real).shape;
    TensorInfo{builder.name(), TensorRole::Constant, type, shape, {}, q}.validate();
    const std::int64_t inner = q.per_channel() ? dense_strides(shape)[q.axis] : 1;
    const IntegerRange range = range_of(type);
    Integers stored;
    for (const float value : real_values(builder.tensor(real))) {
        const std::size_t channel = stored.size() / inner % q.scales.size();
        const double steps =
            static_cast<double>(std::nearbyint(value / q.scales[channel])) + q.zero_points[channel];
        stored.push_back(static_cast<std::int64_t>(std::fmin(
            std::fmax(steps, static_cast<double>(range.min)), static_cast<double>(range.max))));
    }
    return builder.constant(type, shape, pack_integers(type, stored));
}

// A NaN is quantized to the least step.
Value without_nan(const Value& x) {
    return apply("maximum", {x, x.scalar(-HUGE_VAL)});
}

Value quantized(const Value& x, const Parameters& p, DataType type) {
    check(p, type);
    refuse_if(!is_float(x.type()) || size_of(type) > 2, "integer inputs or 32-bit outputs");
    Builder& builder = x.builder();
    if (const std::optional<Quantization> q = quantization_of(x, p, type)) {
        if (x.is_constant()) {
            return x.laid_alike(quantized_constant(builder, x.stored(), type, *q));
        }
        std::optional<TensorId> id = computed_on_integers(builder, x.stored(), type, *q);
        if (!id) {
            id = builder.add("quantize", {without_nan(x).stored()}, {{"ties", "even"}}, type, *q);
        }
        return x.laid_alike(relabelled(builder, *id, {}));
    }
    const Value ratio = apply("div", {x, spread(p.scale, x, p)});
    Value steps = widened(apply("round", {without_nan(ratio)}));
    if (p.zero_point) {
        steps = steps + cast(spread(*p.zero_point, x, p), DataType::Float32);
    }
    const IntegerRange range = range_of(type);
    return cast(apply("clamp", {steps}, {{"min", range.min}, {"max", range.max}}), type);
}

Parameters linear_parameters(const Mapping& m) {
    return {m.in(1), m.optional_in(2), m.integer("axis", 1), m.integer("block_size", 0)};
}

DataType output_type(const Mapping& m, DataType fallback) {
    return m.flag("output_dtype") ? data_type(ElementType{m.integer("output_dtype")}) : fallback;
}

Value quantize_linear(Mapping& m) {
    refuse_if(m.flag("precision"), "a precision of its own");
    const DataType type = m.has_input(2) ? m.in(2).type() : output_type(m, DataType::UInt8);
    return quantized(m.in(), linear_parameters(m), type);
}

Value dequantize_linear(Mapping& m) {
    return dequantized(m.in(), linear_parameters(m), output_type(m, m.in(1).type()));
}

// The QLinear operators list each tensor with its scale and zero point.
Value real_input(const Mapping& m, std::size_t index, std::int64_t axis) {
    refuse_if(m.in(index + 1).rank() > 1 && m.in(index + 1).count() > 1, "scales for each batch");
    return dequantized(m.in(index), {m.in(index + 1), m.in(index + 2), axis}, DataType::Float32);
}

Value quantized_output(const Mapping& m, const Value& real) {
    refuse_if(m.in(6).count() != 1, "several scales for its output");
    return quantized(real, {widened(m.in(6)), m.in(7)}, m.in(7).type());
}

Value qlinear_conv(Mapping& m) {
    std::optional<Value> bias;
    if (m.has_input(8)) {
        bias = dequantized(m.in(8), {m.in(1) * m.in(4)}, DataType::Float32);
    }
    const Value x = real_input(m, 0, 1);
    return quantized_output(m, convolution(m, x, real_input(m, 3, 0), bias));
}

Value qlinear_matmul(Mapping& m) {
    const Value a = real_input(m, 0, -2);
    return quantized_output(m, matrix_product(a, real_input(m, 3, -1)));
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
