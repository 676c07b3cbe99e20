// SPDX-License-Identifier: MIT
// Operators that move elements to or from places that are data. A bad index fails the job.
#include <limits>

#include "umd/graph/operators/common.hpp"
#include "umd/graph/operators/folding.hpp"

namespace npu::umd {
namespace {

std::vector<Shape> infer_gather(const NodeView& view) {
    const Shape& table = view.input(0).shape;
    const Shape& indices = view.input(1).shape;
    const std::size_t axis = view.attributes().integer("axis");
    const auto batch = static_cast<std::size_t>(view.attributes().integer("batch_dims"));
    if (batch > std::min(axis, indices.size()) ||
        dimensions(table, 0, batch) != dimensions(indices, 0, batch)) {
        fail(ErrorKind::InvalidArgument,
             "{} and {} do not share {} batch dimensions before axis {}", to_string(table),
             to_string(indices), view.attributes().integer("batch_dims"), axis);
    }
    return {concatenated(
        concatenated(dimensions(table, 0, axis), dimensions(indices, batch, indices.size())),
        dimensions(table, axis + 1, table.size()))};
}

std::vector<Shape> infer_scatter(const NodeView& view) {
    const Shape expected = infer_gather(view)[0];
    if (view.input(2).shape != expected) {
        fail(ErrorKind::InvalidArgument, "the updates have the shape {} in place of {}",
             to_string(view.input(2).shape), to_string(expected));
    }
    return {view.input(0).shape};
}

// The shape of the parts of `table` that tuples of indices pick.
Shape picked_shape(const Shape& table, const Shape& indices) {
    if (indices.empty() || indices.back() < 1 || indices.back() > std::ssize(table)) {
        fail(ErrorKind::InvalidArgument, "indices of shape {} cannot address the shape {}",
             to_string(indices), to_string(table));
    }
    return concatenated(dimensions(indices, 0, indices.size() - 1),
                        dimensions(table, indices.back(), table.size()));
}

std::vector<Shape> infer_gather_nd(const NodeView& view) {
    return {picked_shape(view.input(0).shape, view.input(1).shape)};
}

std::vector<Shape> infer_scatter_nd(const NodeView& view) {
    const Shape shape = view.attributes().integers("shape");
    const Shape expected = picked_shape(shape, view.input(1).shape);
    if (view.input(0).shape != expected) {
        fail(ErrorKind::InvalidArgument, "the updates have the shape {} in place of {}",
             to_string(view.input(0).shape), to_string(expected));
    }
    return {shape};
}

constexpr Constraint kIndexTypes{
    "The indices are int16, int32 or int64, and the other tensors have one type.",
    [](const NodeView& view) {
        return has_type(view.input(1), {DataType::Int16, DataType::Int32, DataType::Int64}) &&
               view.input(0).type == view.output().type &&
               (!view.has_input(2) || view.input(2).type == view.output().type);
    }};

constexpr Constraint kIndexable{"No tensor has 2^31 elements or more.", [](const NodeView& view) {
                                    return all_tensors(view, [](const Tensor& tensor) {
                                        return element_count(tensor.shape) <=
                                               std::numeric_limits<std::int32_t>::max();
                                    });
                                }};

Folded fold_gather(const NodeView& view) {
    const Tensor& table = view.input(0);
    if (view.attributes().integer("axis") != 0) {
        return {};
    }
    const std::size_t row_bytes = table.data.bytes.size() / table.shape[0];
    std::vector<std::byte> bytes;
    for (const std::int64_t index : integer_values(view.input(1))) {
        if (index < 0 || index >= table.shape[0]) {
            return {};
        }
        const auto row = table.data.bytes.subspan(index * row_bytes, row_bytes);
        bytes.insert(bytes.end(), row.begin(), row.end());
    }
    return SharedBytes::own(std::move(bytes));
}

}  // namespace

Operators indexing_operators() {
    const Specs along_an_axis{{"axis", Axis, 0}, {"batch_dims", Integer, 0}};
    return {
        {"gather",
         "Of (table, indices): the table's slices along an axis.",
         {2, 2},
         along_an_axis,
         kAlongAxes | kMoves | kChecksIndices,
         infer_gather,
         {kIndexTypes, kIndexable, kNotEmpty},
         fold_gather},
        {"gather_nd",
         "Of (table, indices): the slices that tuples of indices pick.",
         {2, 2},
         {},
         kMoves | kChecksIndices,
         infer_gather_nd,
         {kIndexTypes, kIndexable, kNotEmpty}},
        {"scatter",
         "Of (table, indices, updates): the table, with the slices that `gather` would pick "
         "replaced. A state that is both the table and the output is updated in place.",
         {3, 3},
         along_an_axis,
         kChecksIndices,
         infer_scatter,
         {kIndexTypes, kIndexable}},
        {"scatter_nd",
         "Of (updates, indices): zeros, with each update added where its tuple points.",
         {2, 2},
         {{"shape", List, {}, 0, kMaxTensorBytes}},
         kChecksIndices,
         infer_scatter_nd,
         {kIndexTypes, kIndexable}},
    };
}

}  // namespace npu::umd
