// SPDX-License-Identifier: MIT
#include "umd/graph/operators/common.hpp"

namespace npu::umd {

bool has_type(const Tensor& tensor, std::initializer_list<DataType> types) {
    return std::ranges::find(types, tensor.type) != types.end();
}

bool is_real(const Tensor& tensor) {
    return is_float(tensor.type);
}

bool is_quantized(const Tensor& tensor) {
    const Quantization& q = tensor.quantization;
    return q.scales.size() == 1 && (has_type(tensor, {DataType::UInt8, DataType::Int8}) ||
                                    (tensor.type == DataType::Int16 && q.zero_point() == 0));
}

bool is_plain_integer(const Tensor& tensor) {
    return !is_real(tensor) && tensor.type != DataType::Bool && !tensor.quantization.present();
}

bool all_real(const NodeView& view) {
    return all_tensors(view, is_real);
}

bool all_one_type(const NodeView& view) {
    return all_tensors(view, [&](const Tensor& t) { return t.type == view.output().type; });
}

bool all_quantized(const NodeView& view) {
    return all_one_type(view) && all_tensors(view, is_quantized);
}

bool all_plain_integer(const NodeView& view) {
    return all_one_type(view) && all_tensors(view, is_plain_integer);
}

std::vector<Shape> same_shape(const NodeView& view) {
    return {view.input().shape};
}

std::vector<Shape> broadcast_inputs(const NodeView& view) {
    Shape shape;
    for (std::size_t i = 0; i < view.node.inputs.size(); ++i) {
        shape = broadcast_shapes(shape, view.input(i).shape);
    }
    return {shape};
}

constexpr Constraint kOneType{"All tensors have one type.", all_one_type};

constexpr Constraint kFloatOnly{"The tensors are float.", all_real};

constexpr Constraint kFloatOrQuantized{
    "The tensors are float, or of one quantized type.",
    [](const NodeView& view) { return all_real(view) || all_quantized(view); }};

constexpr Constraint kFloatOrInteger{
    "The tensors are float, or of one integer type without quantization.",
    [](const NodeView& view) { return all_real(view) || all_plain_integer(view); }};

constexpr Constraint kAnyNumbers{
    "The tensors are float, or of one integer or quantized type.", [](const NodeView& view) {
        return all_real(view) || all_plain_integer(view) || all_quantized(view);
    }};

constexpr Constraint kNotEmpty{
    "The input is empty only if the output is.", [](const NodeView& view) {
        return element_count(view.input().shape) > 0 || element_count(view.output().shape) == 0;
    }};

Specs bounded(Specs specs) {
    specs.insert(specs.end(), {omissible("min", Real), omissible("max", Real)});
    return specs;
}

Specs sliding(Specs specs) {
    specs.insert(specs.end(),
                 {list("strides", 2, 1, kMaxWindowField), list("padding", 4, 0, kMaxWindowField)});
    return bounded(std::move(specs));
}

AttributeSpec nan_mode() {
    return choice("nan", {"first", "ignore", "propagate"});
}

}  // namespace npu::umd
