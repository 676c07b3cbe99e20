// SPDX-License-Identifier: MIT
// Operators that choose elements by their values.
#include "umd/graph/control.hpp"
#include "umd/import/onnx/mapping.hpp"
#include "umd/import/top_k.hpp"

namespace npu::umd::onnx {
namespace {

// Without `sorted` any order will do.
Value top_k(Mapping& m) {
    const Value k = m.has("k") ? m.builder.integers({m.integer("k")}) : m.in(1);
    expect(k.rank() == 1, "its k has the shape {}, and is no list", k.shape());
    return m.give(map_top_k(m, k, m.axis(-1), m.integer("largest", 1) == 0));
}

Value corners_of(const Value& boxes) {
    expect(boxes.rank() == 3 && boxes.shape()[2] == 4, "its boxes have the shape {}",
           boxes.shape());
    const Value centres = sliced(widened(boxes), 2, 0, 2);
    const Value halves = sliced(widened(boxes), 2, 2, 2) * 0.5;
    return joined({centres - halves, centres + halves}, 2);
}

// Gives a row (picture, class, box) for each box that is kept.
Value non_max_suppression(Mapping& m) {
    const bool is_centred = m.flag("center_point_box");
    const bool is_open = m.has_input(2) && !m.in(2).is_known();
    const std::int64_t most = is_open ? INT32_MAX : m.has_input(2) ? number(m, 2) : 0;
    const Values kept = m.builder.add(
        "non_max_suppression",
        {is_centred ? corners_of(m.in()) : m.in(), m.in(1),
         m.has_input(3) ? m.in(3) : m.builder.reals({0}), m.optional_in(4),
         is_open ? m.in(2) : Value()},
        {{"max_boxes", std::max<std::int64_t>(most, 0)}, {"ordered_corners", is_centred}});

    const Shape& shape = kept[0].shape();
    const Value is_kept = compare("less", m.builder.integers(sequence(shape[2])),
                                  reshaped(kept[1], {shape[0], shape[1], 1}));
    const Values places = m.builder.add("nonzero", {is_kept});
    const Value boxes = along(apply("gather_nd", {kept[0], places[0]}), 0, 2);
    return m.tensors.counts.with(joined({sliced(places[0], 1, 0, 2), boxes}, 1), {0, places[1]});
}

Values sorted(const Value& list) {
    return list.builder().add("top_k", {list}, {{"k", list.count()}, {"smallest", 1}});
}

// The order of a matrix's rows in a dictionary. The sort is stable, so the last column goes first.
Value order_of_rows(const Value& rows) {
    if (rows.shape()[1] == 1) {
        return sorted(reshaped(rows, {rows.count()}))[1];
    }
    const auto by_column = [](const Values& column, const Values& order) {
        return Pass{{gathered(order[0], 0, sorted(gathered(column[0], 0, order[0]))[1])}};
    };
    return scan({reversed(swapped(rows), 0)}, {rows.builder().integers(sequence(rows.shape()[0]))},
                by_column)[0];
}

// Once the slices along the axis are sorted, each run of equal ones is a result.
Value unique(Mapping& m) {
    const Value x = m.has("axis") ? m.in() : reshaped(m.in(), {m.in().count()});
    const std::size_t axis = m.has("axis") ? m.axis() : 0;
    const std::int64_t n = x.shape()[axis];
    if (n == 0) {
        const Value none = m.builder.integers({});
        return m.give({x, none, none, none});
    }
    refuse_if(x.count() == 0, "empty slices");
    const std::int64_t outer = element_count(dimensions(x.shape(), 0, axis));
    const Value rows =
        reshaped(swapped(reshaped(x, {outer, n, x.count() / outer / n}), 0, 1), {n, x.count() / n});
    const Value places = order_of_rows(rows);
    const Value all = gathered(rows, 0, places);
    const Value differences =
        compare("not_equal", sliced(all, 0, 1, n - 1), sliced(all, 0, 0, n - 1));
    const Value changes = reshaped(reduced("reduce_max", differences, {1}), {n - 1});
    const Values runs = m.builder.add("nonzero", {padded(changes, {1, 0}, changes.whole(1))});
    const Value is_run = compare("less", m.builder.integers(sequence(n)), runs[1]);
    const Value end = runs[1].whole(n);
    const Value starts = reshaped(runs[0], {n});
    const Value ends = padded(sliced(select(is_run, starts, end), 0, 1, n - 1), {0, 1}, end);
    const Value numbers =
        apply("cumulative_sum", {padded(cast(changes, DataType::Int64), {1, 0})}, {{"axis", 0}});

    Value inverse = apply("scatter", {numbers, places, numbers});
    Values each{gathered(places, 0, starts), ends - starts};
    if (m.integer("sorted", 1) == 0) {
        const Value order = sorted(select(is_run, each[0], end))[1];
        for (Value& list : each) {
            list = gathered(list, 0, order);
        }
        inverse = gathered(sorted(order)[1], 0, inverse);
    }
    const auto counted = [&](const Value& y, std::size_t d) {
        return m.tensors.counts.with(y, {d, runs[1]});
    };
    return m.give({counted(gathered(x, axis, each[0]), axis), counted(each[0], 0), inverse,
                   counted(each[1], 0)});
}

}  // namespace

Mappers selection_mappers() {
    return {
        {"NonMaxSuppression", non_max_suppression, "center_point_box"},
        {"TopK", top_k, "axis k largest sorted"},
        {"Unique", unique, "axis sorted"},
    };
}

}  // namespace npu::umd::onnx
