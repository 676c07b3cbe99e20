// SPDX-License-Identifier: MIT
// Norms, sums and pools.
#include <algorithm>

#include "plugins/ggml/ops/ops.hpp"

namespace npu::ggml {

void normalize(Builder& b, const ggml_tensor& node) {
    const Value x = b.read(*node.src[0]);
    const double epsilon = ggml_get_op_params_f32(&node, 0);
    if (node.op == GGML_OP_L2_NORM) {
        const Value length = b.compute("sqrt", {b.reduce("sum", b.compute("mul", {x, x}))});
        return b.finish(b.compute("div", {x, b.by("maximum", length, epsilon)}));
    }
    const char* kind = node.op == GGML_OP_NORM ? "layer_norm" : "rms_norm";
    b.finish(b.compute(kind, {x}, {{"epsilon", epsilon}}));
}

// The groups' size is rounded up, so the last may be smaller.
void normalize_groups(Builder& b, const ggml_tensor& node) {
    const std::int64_t groups = ggml_get_op_params_i32(&node, 0);
    require(groups > 0, "it has no groups");
    const std::int64_t channels = node.ne[2];
    Values parts;
    for (std::int64_t first = 0; first < channels;) {
        const std::int64_t size = std::min((channels + groups - 1) / groups, channels - first);
        const std::int64_t count = (channels - first) / size * size;
        const Value x = b.read(Layout::of(*node.src[0]).sliced(1, first, count));
        parts.push_back(
            b.compute("group_norm", {x},
                      {{"groups", count / size}, {"epsilon", ggml_get_op_params_f32(&node, 1)}}));
        first += count;
    }
    b.finish(b.join(parts, 1));
}

void reduce(Builder& b, const ggml_tensor& node) {
    const Value x = b.read(*node.src[0]);
    b.finish(b.reduce(node.op == GGML_OP_MEAN ? "mean" : "sum",
                      node.op == GGML_OP_SUM ? b.reshape(x, {count_of(x.shape)}) : x));
}

void cumulative_sum(Builder& b, const ggml_tensor& node) {
    b.finish(b.compute("cumulative_sum", {b.read(*node.src[0])}, {{"axis", std::int64_t{3}}}));
}

void pool(Builder& b, const ggml_tensor& node) {
    const bool is_flat = node.op == GGML_OP_POOL_1D;
    // The window, the strides or the padding, as a height and a width.
    const auto pair = [&](int which, std::int64_t neutral) {
        return is_flat ? Shape{neutral, ggml_get_op_params_i32(&node, 1 + which)}
                       : Shape{ggml_get_op_params_i32(&node, 2 + 2 * which),
                               ggml_get_op_params_i32(&node, 1 + 2 * which)};
    };
    const bool averages = ggml_get_op_params_i32(&node, 0) == GGML_OP_POOL_AVG;
    const Shape window = pair(0, 1);
    const Shape padding = pair(2, 0);
    const Value x = b.cast(b.read(*node.src[0]), NPU_DTYPE_FLOAT32);
    if (is_flat && window[1] == x.shape[3] && padding[1] == 0) {
        return b.finish(b.reduce(averages ? "mean" : "reduce_max", x));
    }
    require(padding[0] < window[0] && padding[1] < window[1], "a window may hold only padding");
    std::vector<Attribute> attributes{
        {"window", window},
        {"strides", pair(1, 1)},
        {"padding", Shape{padding[0], padding[0], padding[1], padding[1]}}};
    if (averages) {
        attributes.push_back({"count_padding", std::int64_t{!is_flat}});
    }
    b.finish(b.compute(averages ? "average_pool" : "max_pool", {x}, attributes));
}

}  // namespace npu::ggml
