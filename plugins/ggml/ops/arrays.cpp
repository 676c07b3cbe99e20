// SPDX-License-Identifier: MIT
// The operators that make, join and rearrange tensors.
#include "plugins/ggml/ops/ops.hpp"

namespace npu::ggml {
namespace {

// The indices along one of the node's axes.
Value indices_along(Builder& b, const ggml_tensor& node, std::size_t axis) {
    require(node.ne[3 - axis] <= 1 << 24, "it is too long");
    Shape shape(GGML_MAX_DIMS, 1);
    shape[axis] = node.ne[3 - axis];
    return b.ramp(shape, {1, 1, 1, 1});
}

Value kept_where(Builder& b, const Value& condition, const Value& x) {
    return b.select(condition, x, b.cast(b.constant(0.0F), x.type));
}

}  // namespace

void repeat(Builder& b, const ggml_tensor& node) {
    const auto [whole, part] = for_repeating(Layout::of(node), Layout::of(*node.src[0]));
    b.finish(b.broadcast(b.read(part), whole.shape));
}

void concatenate(Builder& b, const ggml_tensor& node) {
    Values parts;
    for (const ggml_tensor* source : {node.src[0], node.src[1]}) {
        if (!ggml_is_empty(source)) {
            parts.push_back(b.read(*source));
        }
    }
    b.finish(b.join(parts, 3 - ggml_get_op_params_i32(&node, 0)));
}

void fill(Builder& b, const ggml_tensor& node) {
    const Value number = b.cast(b.constant(ggml_get_op_params_f32(&node, 0)), type_of(node));
    b.finish(b.broadcast(number, shape_of(node)));
}

void range(Builder& b, const ggml_tensor& node) {
    const Value steps = b.cast(indices_along(b, node, 3), NPU_DTYPE_FLOAT32);
    b.finish(b.by("add", b.by("mul", steps, ggml_get_op_params_f32(&node, 2)),
                  ggml_get_op_params_f32(&node, 0)));
}

void triangle(Builder& b, const ggml_tensor& node) {
    const std::int32_t type = ggml_get_op_params_i32(&node, 0);
    const bool is_lower = type == GGML_TRI_TYPE_LOWER || type == GGML_TRI_TYPE_LOWER_DIAG;
    const bool is_strict = type == GGML_TRI_TYPE_LOWER || type == GGML_TRI_TYPE_UPPER;
    const Value lesser = indices_along(b, node, is_lower ? 3 : 2);
    const Value greater = indices_along(b, node, is_lower ? 2 : 3);
    const Value kept = b.compare(is_strict ? "less" : "less_equal", lesser, greater);
    b.finish(kept_where(b, kept, b.read(*node.src[0])));
}

void diagonal(Builder& b, const ggml_tensor& node) {
    const Value rows = indices_along(b, node, 2);
    const Value kept = b.compare("equal", rows, indices_along(b, node, 3));
    b.finish(kept_where(b, kept, b.read(*node.src[0])));
}

void roll(Builder& b, const ggml_tensor& node) {
    Value x = b.read(*node.src[0]);
    for (int d = 0; d < GGML_MAX_DIMS; ++d) {
        const std::int64_t size = node.ne[d];
        if (const std::int64_t shift = (ggml_get_op_params_i32(&node, d) % size + size) % size) {
            x = b.join({b.slice(x, 3 - d, size - shift, shift), b.slice(x, 3 - d, 0, size - shift)},
                       3 - d);
        }
    }
    b.finish(x);
}

// The second source replaces a strided window of the first, or is added to it.
void update_window(Builder& b, const ggml_tensor& node) {
    const auto elements = [&](int which) {
        return ggml_get_op_params_i32(&node, which) /
               static_cast<std::int64_t>(ggml_element_size(&node));
    };
    const Value whole = b.reshape(b.read(*node.src[0]), {ggml_nelements(&node)});
    Value part = b.read(*node.src[1]);
    const Value places =
        b.ramp(part.shape, {elements(2), elements(1), elements(0), 1}, elements(3));
    if (node.op == GGML_OP_ACC) {
        part = b.compute("add", {b.gather(whole, 0, places), part});
    }
    b.finish(b.move("scatter", {whole, places, b.cast(part, whole.type)}));
}

}  // namespace npu::ggml
