// SPDX-License-Identifier: MIT
#include "plugins/ggml/ops/encoded.hpp"
#include "plugins/ggml/ops/ops.hpp"

namespace npu::ggml {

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

void clamp(Builder& b, const ggml_tensor& node) {
    const Value capped = b.by("minimum", b.read(*node.src[0]), ggml_get_op_params_f32(&node, 1));
    b.finish(b.by("maximum", capped, ggml_get_op_params_f32(&node, 0)));
}

void copy(Builder& b, const ggml_tensor& node) {
    const ggml_tensor& source = *node.src[0];
    require(!ggml_is_quantized(source.type) || source.type != node.type,
            "it copies quantized blocks as they are");
    finish_numbers(b, node, b.read(numbers_of(b, source)));
}

}  // namespace npu::ggml
