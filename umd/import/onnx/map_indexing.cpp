// SPDX-License-Identifier: MIT
// Operators that pick elements by their positions.
#include "umd/import/onnx/indices.hpp"

namespace npu::umd::onnx {
namespace {

Value from_start(const Mapping& m, const Value& extents) {
    return apply("wrap_indices", {m.tensors.counts.cleaned(m.in(1)), extents});
}

Map along_axis(std::string_view kind) {
    return [=](Mapping& m) {
        return apply(kind, {m.in(), indices_along_axis(m)}, {{"axis", m.integer("axis", 0)}});
    };
}

// With batches, each tuple first gets the number of its own.
Value gather_nd(Mapping& m) {
    const std::int64_t batch_axes = m.integer("batch_dims", 0);
    if (batch_axes == 0) {
        return apply("gather_nd", {m.in(), index_tuples(m)});
    }
    expect(batch_axes > 0 && batch_axes < std::ssize(m.shape()) &&
               batch_axes < std::ssize(m.shape(1)) &&
               dimensions(m.shape(), 0, batch_axes) == dimensions(m.shape(1), 0, batch_axes),
           "{} and {} do not share {} batch dimensions", m.shape(), m.shape(1), batch_axes);
    const Value tuples = index_tuples(m, batch_axes);
    const std::size_t last = tuples.rank() - 1;
    const Shape batches = dimensions(m.shape(), 0, batch_axes);
    const std::int64_t count = element_count(batches);
    const Value numbers = reshaped(m.builder.integers(sequence(count), tuples.type()),
                                   concatenated(batches, Shape(tuples.rank() - batch_axes, 1)));
    const Value own = broadcast(numbers, concatenated(dimensions(tuples.shape(), 0, last), {1}));
    const Value table =
        reshaped(m.in(), concatenated({count}, dimensions(m.shape(), batch_axes, m.in().rank())));
    return apply("gather_nd", {table, joined({own, tuples}, last)});
}

// Each row of the input times the matrices that it picks.
Value grouped_product(Mapping& m) {
    expect(m.in(0).rank() == 2 && m.in(1).rank() == 3 && m.in(2).rank() == 2,
           "its inputs have the shapes {}, {} and {}", m.shape(0), m.shape(1), m.shape(2));
    const Value weights = m.flag("transB") ? m.in(1) : swapped(m.in(1));
    const Value groups = m.in(2);
    const Shape& shape = weights.shape();
    expect(m.shape() == Shape{groups.shape()[0], shape[2]} &&
               (!m.has_input(3) || m.shape(3) == dimensions(shape, 0, 2)),
           "its input {}, its indices or its bias do not fit the weights {}", m.shape(),
           m.shape(1));
    const Value rows = reshaped(m.in(), unsqueezed(m.shape(), {1}));
    const Value products =
        rows.count() == 0 || weights.count() == 0 || groups.count() == 0
            ? broadcast(m.builder.reals({0}), concatenated(groups.shape(), {shape[1]}))
            : apply("routed_matmul", {rows, weights, groups}, {}, DataType::Float32);
    return cast(m.has_input(3) ? products + gathered(m.in(3), 0, groups) : products, m.in().type());
}

Value one_hot(Mapping& m) {
    const auto whole = [](const Value& x) {
        return is_float(x.type()) ? apply("truncate", {x}, {{"bits", 64}}, DataType::Int64)
                                  : cast(x, DataType::Int64);
    };
    expect(m.known(1).count() == 1 && m.in(1).rank() <= 1, "its depth is not one number");
    const std::int64_t depth = cast(m.in(1), DataType::Int64).integers()[0];
    expect(depth > 0, "it has the depth {}", depth);
    expect(m.shape(2) == Shape{2}, "its values have the shape {} in place of [2]", m.shape(2));
    const Value indices =
        apply("wrap_indices", {whole(m.in()), reshaped(m.builder.integers({depth}), {})});
    const auto value = [&](std::int64_t i) { return reshaped(sliced(m.in(2), 0, i, 1), {}); };
    return select(apply("one_hot", {indices}, {{"depth", depth}, {"axis", m.integer("axis", -1)}}),
                  value(1), value(0));
}

Value reverse_sequence(Mapping& m) {
    const std::int64_t batch_axis = m.integer("batch_axis", 1);
    expect((batch_axis == 0 || batch_axis == 1) && m.integer("time_axis", 0) == 1 - batch_axis,
           "its batch and time axes are not 0 and 1");
    const Value x = swapped(m.in(), 0, batch_axis);
    expect(x.rank() >= 2 && m.shape(1) == Shape{x.shape()[0]},
           "its lengths {} do not fit its input {}", m.shape(1), m.shape());
    const Value lengths = along(checked_lengths(m.in(1), x.shape()[1]), 0, 2);
    const Value times = m.builder.integers(sequence(x.shape()[1]), lengths.type());
    const Value places = select(compare("less", times, lengths), lengths - times + -1, times);
    return swapped(apply("gather", {x, places}, {{"axis", 1}, {"batch_dims", 1}}), 0, batch_axis);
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

Value indices_along_axis(const Mapping& m) {
    return from_start(m, reshaped(m.builder.integers({m.shape()[m.axis(0)]}), {}));
}

Value index_tuples(const Mapping& m, std::size_t first_axis) {
    const Shape table = dimensions(m.shape(), first_axis, m.in().rank());
    const Shape& tuples = m.shape(1);
    expect(!tuples.empty() && tuples.back() <= std::ssize(table),
           "indices of shape {} cannot address the shape {}", tuples, table);
    return from_start(m, m.builder.integers(dimensions(table, 0, tuples.back())));
}

Value checked_lengths(const Value& lengths, std::int64_t steps) {
    refuse_if(lengths.type() != DataType::Int32 && lengths.type() != DataType::Int64,
              fmt::format("{} lengths", name_of(lengths.type())));
    const Value fit = compare("logical_and", compare("less_equal", lengths.whole(0), lengths),
                              compare("less_equal", lengths, lengths.whole(steps)));
    return apply("require", {lengths, fit}, {{"message", "a length is beyond the sequence"}});
}

Mappers indexing_mappers() {
    return {
        {"Compress", compress, "axis"},
        {"Gather", along_axis("gather"), "axis"},
        {"GatherElements", along_axis("gather_elements"), "axis"},
        {"GatherND", gather_nd, "batch_dims"},
        {"GroupedMatMul", grouped_product, "transB"},
        {"NonZero", non_zero},
        {"OneHot", one_hot, "axis", FloatInputs::OfAnyTypes},
        {"ReverseSequence", reverse_sequence, "batch_axis time_axis"},
        {"Trilu", triangle, "upper"},
    };
}

}  // namespace npu::umd::onnx
