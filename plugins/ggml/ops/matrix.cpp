// SPDX-License-Identifier: MIT
// The operators that take weights, which may be block-quantized, or rows of a table.
#include "plugins/ggml/block_types.hpp"
#include "plugins/ggml/ops/ops.hpp"

namespace npu::ggml {
namespace {

Panels panels_of(const ggml_tensor& weights) {
    if (const std::optional<Panels> panels = Panels::of(weights)) {
        return *panels;
    }
    throw Unsupported(weights.view_src != nullptr
                          ? "it reads a view of quantized weights"
                          : fmt::format("it has {} weights", ggml_type_name(weights.type)));
}

// The panels' bytes, as a dense tensor.
Value read_panels(Builder& b, const ggml_tensor& weights, const Shape& shape) {
    Shape strides(shape.size(), 1);
    for (std::size_t d = shape.size() - 1; d > 0; --d) {
        strides[d - 1] = strides[d] * shape[d];
    }
    return b.read({&weights, NPU_DTYPE_UINT8, 0, shape, strides});
}

std::vector<Attribute> attributes_of(npu_block_format format) {
    return {{"bits", std::int64_t{format.bits}},
            {"block", std::int64_t{format.block}},
            {"group", std::int64_t{format.group}},
            {"offsets", std::int64_t{format.offsets}}};
}

// Each matrix has rows of its own, so the indices become those of one long table.
void get_quantized_rows(Builder& b, const ggml_tensor& node, Value indices) {
    const ggml_tensor& table = *node.src[0];
    const Panels panels = panels_of(table);
    const std::int64_t matrices = table.ne[3] * table.ne[2];
    if (matrices > 1) {
        std::vector<std::int32_t> first_rows(matrices);
        for (std::int64_t i = 0; i < matrices; ++i) {
            first_rows[i] = static_cast<std::int32_t>(i * panels.per_matrix() * NPU_PANEL_CHANNELS);
        }
        const Value first = b.constant(NPU_DTYPE_INT32, {table.ne[3], table.ne[2], 1},
                                       std::as_bytes(std::span(first_rows)));
        indices = b.move("add", {indices, first});
    }
    const Value bytes =
        read_panels(b, table, {matrices * panels.per_matrix(), panels.panel_bytes()});
    b.finish(b.compute("block_gather", {bytes, indices}, attributes_of(panels.format())));
}

const std::vector<Attribute>& rows_of_each_matrix() {
    static const std::vector<Attribute> attributes{{"axis", std::int64_t{2}},
                                                   {"batch_dims", std::int64_t{2}}};
    return attributes;
}

}  // namespace

// Neighbouring matrices of the input share one of the weights.
void multiply_matrices(Builder& b, const ggml_tensor& node) {
    const ggml_tensor& weights = *node.src[0];
    const Layout input = Layout::of(*node.src[1])
                             .split(1, node.ne[2] / weights.ne[2])
                             .split(0, node.ne[3] / weights.ne[3]);
    if (!ggml_is_quantized(weights.type)) {
        const Layout columns = Layout::of(weights).split(1, 1).split(0, 1).transposed();
        return b.finish(b.compute("batch_matmul", {b.read(input), b.read(columns)}));
    }
    const Panels panels = panels_of(weights);
    const Value bytes = read_panels(
        b, weights,
        {weights.ne[3], 1, weights.ne[2], 1, panels.per_matrix(), panels.panel_bytes()});
    std::vector<Attribute> attributes = attributes_of(panels.format());
    attributes.push_back({"channels", node.ne[0]});
    b.finish(b.compute("block_matmul", {b.read(input), bytes}, attributes));
}

void get_rows(Builder& b, const ggml_tensor& node) {
    const Value indices = b.read(Layout::of(*node.src[1]).without(0));
    if (ggml_is_quantized(node.src[0]->type)) {
        return get_quantized_rows(b, node, indices);
    }
    b.finish(b.move("gather", {b.read(*node.src[0]), indices}, rows_of_each_matrix()));
}

void set_rows(Builder& b, const ggml_tensor& node) {
    const Value table = b.read(node);
    if (ggml_is_empty(node.src[0])) {
        return;
    }
    const Value rows = b.cast(b.read(*node.src[0]), table.type);
    Value indices = b.read(Layout::of(*node.src[1]).without(0));
    const Shape each_row{rows.shape[0], rows.shape[1], rows.shape[2]};
    if (indices.shape != each_row) {
        const Shape& given = indices.shape;
        const Shape repeated{each_row[0] / given[0], given[0], each_row[1] / given[1], given[1],
                             given[2]};
        const Value spaced = b.reshape(indices, {1, given[0], 1, given[1], given[2]});
        indices = b.reshape(b.move("broadcast", {spaced}, {{"shape", repeated}}), each_row);
    }
    b.update("scatter", {table, indices, rows}, rows_of_each_matrix());
}

}  // namespace npu::ggml
