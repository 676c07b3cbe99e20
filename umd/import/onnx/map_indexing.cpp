// SPDX-License-Identifier: MIT
// Operators that pick elements by their positions.
#include <algorithm>

#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {
namespace {

// A negative index counts from the end. What is still out of range then fails the run.
Value from_start(const Value& indices, const Value& extents) {
    refuse_if(indices.type() != DataType::Int32 && indices.type() != DataType::Int64,
              fmt::format("{} indices", name_of(indices.type())));
    if (indices.is_constant() &&
        std::ranges::none_of(indices.integers(), [](std::int64_t i) { return i < 0; })) {
        return indices;
    }
    const Value negative = compare("less", indices, indices.scalar(0));
    return select(negative, indices + cast(extents, indices.type()), indices);
}

Value indices_along(const Mapping& m, std::size_t axis) {
    return from_start(m.in(1), reshaped(integer_list(m.builder, {m.in().shape()[axis]}), {}));
}

Value index_tuples(const Mapping& m) {
    const Shape& table = m.in().shape();
    const Shape& tuples = m.in(1).shape();
    expect(!tuples.empty() && tuples.back() <= std::ssize(table),
           "indices of shape {} cannot address the shape {}", to_string(tuples), to_string(table));
    return from_start(m.in(1), integer_list(m.builder, dimensions(table, 0, tuples.back())));
}

Value gather(Mapping& m) {
    return gathered(m.in(), m.axis(0), indices_along(m, m.axis(0)));
}

// With its axis last, this is a gather in which all the other axes are batches.
Value gather_elements(Mapping& m) {
    const std::size_t axis = m.axis(0);
    const Value indices = indices_along(m, axis);
    Value table = m.in();
    expect(indices.rank() == table.rank(), "its inputs differ in rank");
    for (std::size_t d = 0; d < table.rank(); ++d) {
        table = d == axis ? table : sliced(table, d, 0, indices.shape()[d]);
    }
    const std::int64_t last = std::ssize(table.shape()) - 1;
    Integers swap = sequence(last + 1);
    std::swap(swap[axis], swap[last]);
    return transposed(compute("gather", {transposed(table, swap), transposed(indices, swap)},
                              {{"axis", last}, {"batch_dims", last}}),
                      swap);
}

Value gather_nd(Mapping& m) {
    refuse_if(m.flag("batch_dims"), "batch dimensions");
    return compute("gather_nd", {m.in(), index_tuples(m)});
}

// Each tuple as one index into the leading axes. It is -1, which fails the run, if a part is
// outside.
Value flat_indices(const Value& tuples, const Shape& extents) {
    const std::size_t last = tuples.rank() - 1;
    Value flat = sliced(tuples, last, 0, 1);
    const auto is_inside = [](const Value& index, std::int64_t extent) {
        return compare("logical_and", compare("less_equal", index.whole(0), index),
                       compare("less", index, index.whole(extent)));
    };
    for (std::size_t d = 1; d < extents.size(); ++d) {
        const Value index = sliced(tuples, last, static_cast<std::int64_t>(d), 1);
        const Value valid = compare("logical_and", is_inside(index, extents[d]),
                                    is_inside(flat, element_count(dimensions(extents, 0, d))));
        flat = select(valid, flat * flat.whole(extents[d]) + index, flat.whole(-1));
    }
    return reshaped(flat, dimensions(tuples.shape(), 0, last));
}

// Without a reduction, the last of the updates that meet in one place wins.
Value scatter_nd(Mapping& m) {
    const std::string reduction = m.text("reduction", "none");
    refuse_if(reduction != "none" && reduction != "add", "the reduction " + reduction);
    const Shape& shape = m.in().shape();
    const Value tuples = index_tuples(m);
    if (reduction == "add") {
        return m.in() + compute("scatter_nd", {m.in(2), tuples}, {{"shape", shape}});
    }
    const Shape extents = dimensions(shape, 0, tuples.shape().back());
    refuse_if(extents.empty(), "empty tuples of indices");
    const Value rows = reshaped(
        m.in(),
        concatenated({element_count(extents)}, dimensions(shape, extents.size(), shape.size())));
    return reshaped(compute("scatter", {rows, flat_indices(tuples, extents), m.in(2)}), shape);
}

Value triangle(Mapping& m) {
    const Value& x = m.in();
    expect(x.rank() >= 2, "its input is not a matrix");
    const Value rows = along(integer_list(m.builder, sequence(x.shape()[x.rank() - 2])), 0, 2);
    const Value columns = integer_list(m.builder, sequence(x.shape().back()));
    // The offset is kept within the matrix, so that the sum cannot wrap.
    const Value offset = m.has_input(1) ? reshaped(m.in(1), {}) : rows.whole(0);
    const Value diagonal = rows + apply("minimum", {offset, rows.whole(columns.count())});
    const Value kept = m.integer("upper", 1) != 0 ? compare("less_equal", diagonal, columns)
                                                  : compare("less_equal", columns, diagonal);
    return select(kept, x, x.scalar(0));
}

}  // namespace

Mappers indexing_mappers() {
    return {
        {"Gather", gather, "axis"},
        {"GatherElements", gather_elements, "axis"},
        {"GatherND", gather_nd, "batch_dims"},
        {"ScatterND", scatter_nd, "reduction"},
        {"Trilu", triangle, "upper"},
    };
}

}  // namespace npu::umd::onnx
