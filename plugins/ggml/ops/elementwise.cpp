// SPDX-License-Identifier: MIT
#include "plugins/ggml/ops/ops.hpp"

namespace npu::ggml {
namespace {

Operation activation(Builder& b, ggml_unary_op function, const Value& x) {
    switch (function) {
    // As on the CPU, a NaN gives 0.
    case GGML_UNARY_OP_RELU: return {"maximum", {x, b.constant(0.0F)}, x.shape};
    case GGML_UNARY_OP_SIGMOID: return {"logistic", {x}, x.shape};
    case GGML_UNARY_OP_TANH: return {"tanh", {x}, x.shape};
    case GGML_UNARY_OP_SILU: return {"mul", {x, b.apply("logistic", {x})}, x.shape};
    case GGML_UNARY_OP_GELU: return {"gelu", {x}, x.shape, {{"approximate", std::int64_t{1}}}};
    case GGML_UNARY_OP_GELU_ERF: return {"gelu", {x}, x.shape};
    default: throw Unsupported("the NPU's backend lacks this function");
    }
}

ggml_unary_op gate_of(const ggml_tensor& node) {
    switch (ggml_get_glu_op(&node)) {
    case GGML_GLU_OP_REGLU: return GGML_UNARY_OP_RELU;
    case GGML_GLU_OP_GEGLU: return GGML_UNARY_OP_GELU;
    case GGML_GLU_OP_GEGLU_ERF: return GGML_UNARY_OP_GELU_ERF;
    case GGML_GLU_OP_SWIGLU: return GGML_UNARY_OP_SILU;
    default: throw Unsupported("the NPU's backend lacks this gate");
    }
}

}  // namespace

std::pair<Layout, Layout> for_repeating(Layout whole, Layout part) {
    for (std::size_t d = whole.shape.size(); d-- > 0;) {
        if (const std::int64_t period = part.shape[d]; period != 1 && period != whole.shape[d]) {
            whole = whole.split(d, period);
            part = part.split(d, period);
        }
    }
    return {whole, part};
}

void binary(Builder& b, const ggml_tensor& node) {
    const char* kind = node.op == GGML_OP_ADD   ? "add"
                       : node.op == GGML_OP_SUB ? "sub"
                       : node.op == GGML_OP_MUL ? "mul"
                                                : "div";
    const auto [left, right] = for_repeating(Layout::of(*node.src[0]), Layout::of(*node.src[1]));
    b.finish({kind, {b.read(left), b.read(right)}, left.shape});
}

void scale(Builder& b, const ggml_tensor& node) {
    const Operation product =
        elementwise("mul", {b.read(*node.src[0]), b.constant(ggml_get_op_params_f32(&node, 0))});
    const float bias = ggml_get_op_params_f32(&node, 1);
    b.finish(bias == 0 ? product : elementwise("add", {b.add(product), b.constant(bias)}));
}

void unary(Builder& b, const ggml_tensor& node) {
    b.finish(activation(b, ggml_get_unary_op(&node), b.read(*node.src[0])));
}

void gated_unit(Builder& b, const ggml_tensor& node) {
    // With one source, the gate and what it lets through are the halves of each row.
    const auto half = [&](int which) {
        if (node.src[1] != nullptr) {
            return b.read(*node.src[which]);
        }
        const bool swapped = ggml_get_op_params_i32(&node, 1) != 0;
        const std::int64_t begin = (which == 1) != swapped ? node.ne[0] : 0;
        return b.read(Layout::of(*node.src[0]).sliced(3, begin, node.ne[0]));
    };
    const Value gate = b.add(activation(b, gate_of(node), half(0)));
    b.finish(elementwise("mul", {gate, half(1)}));
}

void normalize(Builder& b, const ggml_tensor& node) {
    const char* kind = node.op == GGML_OP_NORM ? "layer_norm" : "rms_norm";
    const double epsilon = ggml_get_op_params_f32(&node, 0);
    b.finish({kind, {b.read(*node.src[0])}, shape_of(node), {{"epsilon", epsilon}}});
}

void copy(Builder& b, const ggml_tensor& node) {
    const Value source = b.read(*node.src[0]);
    const Shape shape = shape_of(node);
    if (source.type != type_of(node)) {
        return b.finish({"cast", {source}, source.shape});
    }
    b.finish({"reshape", {source}, shape, {{"shape", shape}}});
}

}  // namespace npu::ggml
