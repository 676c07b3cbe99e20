// SPDX-License-Identifier: MIT
#include <algorithm>

#include "umd/compiler/lower/index_pattern.hpp"
#include "umd/compiler/lower/vector_math.hpp"
#include "umd/graph/elements.hpp"

namespace npu::umd {
namespace {

View device_indices(Lowering& l, const View& indices) {
    return indices.type == DataType::Int16 ? VectorMath(l, DataType::Int32)(NPU_FN_MOVE, {indices})
                                           : indices;
}

// In place of dimension `axis`, the table gets those of the indices from `batch` on, with stride 0.
// The indices then get the table's other dimensions in the same way.
std::pair<View, View> aligned(View table, View indices, std::size_t axis, std::size_t batch) {
    const Shape picked = dimensions(indices.shape, batch, indices.rank());
    table = table.indexed(axis, 0);
    for (std::size_t d = batch; d < axis; ++d) {
        indices = indices.with_axis(d, table.shape[d]);
    }
    for (std::size_t d = 0; d < picked.size(); ++d) {
        table = table.with_axis(axis + d, picked[d]);
    }
    while (indices.rank() < table.rank()) {
        indices = indices.with_axis(indices.rank(), table.shape[indices.rank()]);
    }
    return {table, indices};
}

void gather(Lowering& l, View table, const View& indices, std::size_t axis, std::size_t batch) {
    if (table.strides[axis] < 0) {
        table = l.dense(table);
    }
    const auto [rows, index] = aligned(table, indices, axis, batch);
    l.add(kernel::Indexed{false, table.shape[axis], table.strides[axis]}, {rows, index}, l.out());
}

// Of the node's indices, if they are constant and the same for every batch.
std::optional<IndexPattern> pattern_along(const Lowering& l, std::size_t axis) {
    const bool known = l.input(1).is_constant() && l.attributes().integer("batch_dims") == 0;
    return known ? IndexPattern::of(integer_values(l.input(1)), l.input(0).shape[axis])
                 : std::nullopt;
}

void lower_gather(Lowering& l) {
    const std::size_t axis = l.attributes().integer("axis");
    if (const auto pattern = pattern_along(l, axis)) {
        return l.set_out(l.reshaped(pattern->pick(l.in(0), axis), l.output().shape));
    }
    gather(l, l.in(0), device_indices(l, l.in(1)), axis, l.attributes().integer("batch_dims"));
}

void lower_scatter(Lowering& l) {
    const std::size_t axis = l.attributes().integer("axis");
    const auto pattern = pattern_along(l, axis);
    const bool in_place = std::ranges::count(l.node.inputs, l.node.outputs[0]) == 1 &&
                          l.node.inputs[0] == l.node.outputs[0];
    const View table = in_place ? l.in(0) : l.out();
    if (!in_place) {
        l.copy(l.in(0), table);
    }
    // A copy must not read what it writes, and the updates may lie on a state.
    if (pattern && pattern->nests() && !in_place) {
        const View rows = pattern->pick(table, axis);
        l.copy(l.reshaped(l.in(2), rows.shape), rows);
    } else if (element_count(l.input(2).shape) != 0) {
        const auto [rows, index] =
            aligned(table, device_indices(l, l.in(1)), axis, l.attributes().integer("batch_dims"));
        l.add(kernel::Indexed{true, table.shape[axis], table.strides[axis]}, {l.in(2), index},
              rows);
    }
}

// Each tuple as one index into the leading dimensions of `shape`; negative if any part is out of
// range.
Integers flat_indices(const Tensor& tuples, const Shape& shape) {
    const Integers parts = integer_values(tuples);
    const std::size_t size = tuples.shape.back();
    Integers flat(parts.size() / size);
    for (std::size_t i = 0; i < parts.size(); ++i) {
        std::int64_t& index = flat[i / size];
        const std::int64_t extent = shape[i % size];
        index = index < 0 || parts[i] < 0 || parts[i] >= extent ? -1 : index * extent + parts[i];
    }
    return flat;
}

std::optional<IndexPattern> pattern_of_tuples(const Lowering& l, const Shape& shape,
                                              const View& table) {
    return l.input(1).is_constant()
               ? IndexPattern::of(flat_indices(l.input(1), shape), table.shape[0])
               : std::nullopt;
}

// The same for the node's tuples, whether or not they are constant.
View flat_indices(Lowering& l, const Shape& shape) {
    const View tuples = l.in(1);
    if (l.input(1).is_constant()) {
        return l.reshaped(l.integers(DataType::Int32, flat_indices(l.input(1), shape)),
                          dimensions(tuples.shape, 0, tuples.rank() - 1));
    }
    const std::size_t last = tuples.rank() - 1;
    const VectorMath i64(l, DataType::Int64);
    Term flat = 0;
    for (std::int64_t part = 0; part < tuples.shape[last]; ++part) {
        const View index = tuples.indexed(last, part);
        const View wrapped = i64(NPU_FN_FLOOR_MOD, {index, shape[part]});
        const View sum =
            part == 0 ? wrapped : i64(NPU_FN_ADD, {i64(NPU_FN_MUL, {flat, shape[part]}), wrapped});
        flat = i64(NPU_FN_SELECT, {i64(NPU_FN_EQUAL, {wrapped, index}), sum, -1});
    }
    return flat.view;
}

// With the dimensions that a tuple addresses merged into one.
Shape rows_of(const Shape& shape, std::size_t tuple) {
    return concatenated({element_count(dimensions(shape, 0, tuple))},
                        dimensions(shape, tuple, shape.size()));
}

void lower_gather_nd(Lowering& l) {
    const Shape& shape = l.input(0).shape;
    const View table = l.reshaped(l.in(0), rows_of(shape, l.input(1).shape.back()));
    if (const auto pattern = pattern_of_tuples(l, shape, table)) {
        return l.set_out(l.reshaped(pattern->pick(table, 0), l.output().shape));
    }
    gather(l, table, flat_indices(l, shape), 0, 0);
}

void lower_scatter_nd(Lowering& l) {
    const Shape& shape = l.output().shape;
    const View table = l.temporary(l.output().type, rows_of(shape, l.input(1).shape.back()));
    l.fill(table, 0);
    if (const auto pattern = pattern_of_tuples(l, shape, table); !pattern || !pattern->nests()) {
        const auto [rows, index] = aligned(table, flat_indices(l, shape), 0, 0);
        l.add(kernel::Indexed{true, table.shape[0], table.strides[0], true}, {l.in(0), index},
              rows);
    } else if (const View rows = pattern->pick(table, 0); is_float(table.type)) {
        // Adding turns -0 into 0.
        VectorMath(l, DataType::Float32)
            .into(rows, NPU_FN_ADD, {l.reshaped(l.in(0), rows.shape), 0}, plain_result(table.type));
    } else {
        l.copy(l.reshaped(l.in(0), rows.shape), rows);
    }
    l.set_out(l.reshaped(table, shape));
}

}  // namespace

Lowerers indexing_lowerers() {
    return {{"gather", lower_gather},
            {"gather_nd", lower_gather_nd},
            {"scatter", lower_scatter},
            {"scatter_nd", lower_scatter_nd}};
}

}  // namespace npu::umd
