// SPDX-License-Identifier: MIT
// The operators that take weights, which may be block-quantized, or rows of a table.
#include "plugins/ggml/ops/encoded.hpp"
#include "plugins/ggml/ops/ops.hpp"

namespace npu::ggml {
namespace {

// Unlike a view of a cache, which is decoded for each use.
bool is_whole(const ggml_tensor& weights) {
    const ggml_tensor& root = root_of(weights);
    return ggml_is_contiguous(&weights) && ggml_is_contiguous(&root) && weights.view_offs == 0 &&
           ggml_are_same_shape(&weights, &root);
}

std::vector<Attribute> product_attributes(const Panels& panels) {
    std::vector<Attribute> attributes = attributes_of(panels.format());
    attributes.push_back({"channels", panels.height()});
    return attributes;
}

// Other nodes share what is computed from the same value, so memory that changes is copied.
Value row_indices(Builder& b, const ggml_tensor& node) {
    const Value indices = b.read(Layout::of(*node.src[1]).without(0));
    return b.split().root(*node.src[1]).rewritten
               ? b.move("reshape", {indices}, {{"shape", indices.shape}})
               : indices;
}

// [tokens, experts used]. A choice of -1 is none.
Value choices_of(Builder& b, const ggml_tensor& node) {
    return b.read(Layout::of(*node.src[2]).without(0).without(0));
}

}  // namespace

// Neighbouring matrices of the input share one of the weights.
void multiply_matrices(Builder& b, const ggml_tensor& node) {
    const ggml_tensor& weights = *node.src[0];
    const Layout input = Layout::of(*node.src[1])
                             .split(1, node.ne[2] / weights.ne[2])
                             .split(0, node.ne[3] / weights.ne[3]);
    require(!is_float8(weights) || weights.view_src != nullptr || !is_whole(weights),
            "it has weights in 8-bit floats");
    if (!ggml_is_quantized(weights.type) || !is_whole(weights)) {
        const Layout columns = numbers_of(b, weights).split(1, 1).split(0, 1).transposed();
        return b.finish(b.compute("batch_matmul", {b.read(input), b.read(columns)}));
    }
    const Panels panels = panels_of(weights);
    const Value bytes = read_panels(
        b, weights,
        {weights.ne[3], 1, weights.ne[2], 1, panels.per_matrix(), panels.panel_bytes()});
    b.finish(b.compute("block_matmul", {b.read(input), bytes}, product_attributes(panels)));
}

void multiply_by_experts(Builder& b, const ggml_tensor& node) {
    const ggml_tensor& weights = *node.src[0];
    Value input = b.read(Layout::of(*node.src[1]).without(0));
    if (const std::int64_t rows = input.shape[1]; rows != 1 && rows != node.ne[1]) {
        input = b.move("tile", {input}, {{"repeats", Shape{1, node.ne[1] / rows, 1}}});
    }
    const Value choices = choices_of(b, node);
    if (!ggml_is_quantized(weights.type)) {
        const Value matrices = b.read(Layout::of(weights).without(0));
        return b.finish(b.compute("routed_matmul", {input, matrices, choices}));
    }
    const Panels panels = panels_of(weights);
    require(is_whole(weights), "it reads a view of quantized experts");
    const Value bytes =
        read_panels(b, weights, {weights.ne[2], panels.per_matrix(), panels.panel_bytes()});
    b.finish(b.compute("routed_matmul", {input, bytes, choices}, product_attributes(panels)));
}

void add_expert_biases(Builder& b, const ggml_tensor& node) {
    const Value choices = b.reshape(choices_of(b, node), {node.ne[2], node.ne[1], 1});
    const Value is_none = b.compare("equal", choices, b.integers({-1}, {}));
    const Value rows = b.select(is_none, b.integers({0}, {}), choices);
    const Value biases = b.gather(b.read(Layout::of(*node.src[1]).without(0).without(0)), 0,
                                  b.reshape(rows, {node.ne[2], node.ne[1]}));
    const Value x = b.cast(b.read(*node.src[0]), NPU_DTYPE_FLOAT32);
    b.finish(b.select(is_none, x, b.compute("add", {x, biases})));
}

void get_rows(Builder& b, const ggml_tensor& node) {
    b.finish(pick_rows(b, *node.src[0], row_indices(b, node)));
}

void set_rows(Builder& b, const ggml_tensor& node) {
    if (ggml_is_empty(node.src[0])) {
        return;
    }
    const Value rows = b.read(*node.src[0]);
    Value indices = row_indices(b, node);
    const Shape each_row{rows.shape[0], rows.shape[1], rows.shape[2]};
    if (indices.shape != each_row) {
        const Shape given = indices.shape;
        indices = b.move("tile", {indices},
                         {{"repeats", Shape{each_row[0] / given[0], each_row[1] / given[1], 1}}});
    }
    put_rows(b, node, indices, rows);
}

}  // namespace npu::ggml
