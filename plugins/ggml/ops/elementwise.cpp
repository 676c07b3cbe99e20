// SPDX-License-Identifier: MIT
#include "plugins/ggml/ops/ops.hpp"

namespace npu::ggml {
namespace {

Value activation(Builder& b, ggml_unary_op function, const Value& x) {
    switch (function) {
    // As on the CPU, a NaN gives 0.
    case GGML_UNARY_OP_RELU: return b.compute("maximum", {x, b.constant(0.0F)});
    case GGML_UNARY_OP_SIGMOID: return b.compute("logistic", {x});
    case GGML_UNARY_OP_TANH: return b.compute("tanh", {x});
    case GGML_UNARY_OP_SILU: return b.compute("silu", {x});
    case GGML_UNARY_OP_GELU: return b.compute("gelu", {x}, {{"approximate", std::int64_t{1}}});
    case GGML_UNARY_OP_GELU_ERF: return b.compute("gelu", {x});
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
    b.finish(b.compute(kind, {b.read(left), b.read(right)}));
}

void scale(Builder& b, const ggml_tensor& node) {
    const Value product =
        b.compute("mul", {b.read(*node.src[0]), b.constant(ggml_get_op_params_f32(&node, 0))});
    const float bias = ggml_get_op_params_f32(&node, 1);
    b.finish(bias == 0 ? product : b.compute("add", {product, b.constant(bias)}));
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
    const Value gate = activation(b, gate_of(node), half(0));
    b.finish(b.compute("mul", {gate, half(1)}));
}

void normalize(Builder& b, const ggml_tensor& node) {
    const char* kind = node.op == GGML_OP_NORM ? "layer_norm" : "rms_norm";
    const double epsilon = ggml_get_op_params_f32(&node, 0);
    b.finish(b.compute(kind, {b.read(*node.src[0])}, {{"epsilon", epsilon}}));
}

void copy(Builder& b, const ggml_tensor& node) {
    const Value source = b.read(*node.src[0]);
    b.finish(source.type != type_of(node)
                 ? b.cast(source, type_of(node))
                 : b.move("reshape", {source}, {{"shape", shape_of(node)}}));
}

}  // namespace npu::ggml
