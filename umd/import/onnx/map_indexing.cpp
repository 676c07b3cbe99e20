// SPDX-License-Identifier: MIT
// Operators that pick elements by their positions.
#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {
namespace {

// A negative index counts from the end. What is still out of range then fails the run.
Value from_start(const Mapping& m, const Value& extents) {
    return apply("wrap_indices", {m.tensors.counts.cleaned(m.in(1)), extents});
}

Map along_axis(std::string_view kind) {
    return [=](Mapping& m) {
        const Value extent = reshaped(m.builder.integers({m.shape()[m.axis(0)]}), {});
        return apply(kind, {m.in(), from_start(m, extent)}, {{"axis", m.integer("axis", 0)}});
    };
}

Value index_tuples(const Mapping& m) {
    const Shape& table = m.shape();
    const Shape& tuples = m.shape(1);
    expect(!tuples.empty() && tuples.back() <= std::ssize(table),
           "indices of shape {} cannot address the shape {}", tuples, table);
    return from_start(m, m.builder.integers(dimensions(table, 0, tuples.back())));
}

Value gather_nd(Mapping& m) {
    refuse_if(m.flag("batch_dims"), "batch dimensions");
    return apply("gather_nd", {m.in(), index_tuples(m)});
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
    const Shape& shape = m.shape();
    const Value tuples = index_tuples(m);
    if (reduction == "add") {
        return m.in() + apply("scatter_nd", {m.in(2), tuples}, {{"shape", shape}});
    }
    const Shape extents = dimensions(shape, 0, tuples.shape().back());
    refuse_if(extents.empty(), "empty tuples of indices");
    const Value rows = reshaped(
        m.in(),
        concatenated({element_count(extents)}, dimensions(shape, extents.size(), shape.size())));
    return reshaped(apply("scatter", {rows, flat_indices(tuples, extents), m.in(2)}), shape);
}

Value triangle(Mapping& m) {
    return apply("triangle", {m.in(), m.optional_in(1)}, {{"upper", m.integer("upper", 1)}});
}

Value non_zero(Mapping& m) {
    const Values found =
        m.builder.add("nonzero", {m.in().rank() == 0 ? reshaped(m.in(), {1}) : m.in()});
    return m.tensors.counts.with(swapped(found[0]), {1, found[1]});
}

// The mask may be shorter than the axis.
Value compress(Mapping& m) {
    const Value x = m.has("axis") ? m.in() : reshaped(m.in(), {m.in().count()});
    const std::size_t axis = m.has("axis") ? m.axis() : 0;
    expect(m.in(1).rank() == 1 && m.in(1).type() == DataType::Bool,
           "its condition is no list of bools");
    const Value mask = sliced(m.in(1), 0, 0, std::min(m.in(1).count(), x.shape()[axis]));
    const Values found = m.builder.add("nonzero", {mask});
    return m.tensors.counts.with(gathered(x, axis, reshaped(found[0], {mask.count()})),
                                 {axis, found[1]});
}

}  // namespace

Mappers indexing_mappers() {
    return {
        {"Compress", compress, "axis"},
        {"Gather", along_axis("gather"), "axis"},
        {"GatherElements", along_axis("gather_elements"), "axis"},
        {"GatherND", gather_nd, "batch_dims"},
        {"NonZero", non_zero},
        {"ScatterND", scatter_nd, "reduction"},
        {"Trilu", triangle, "upper"},
    };
}

}  // namespace npu::umd::onnx
