// SPDX-License-Identifier: MIT
// Operators that choose elements by their values.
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

// Once the elements are sorted, each run of equal ones is a result.
Value unique(Mapping& m) {
    refuse_if(m.has("axis") && m.in().rank() != 1, "an axis of a tensor that has several");
    const std::int64_t n = m.in().count();
    if (n == 0) {
        const Value none = m.builder.integers({});
        return m.give({reshaped(m.in(), {0}), none, none, none});
    }
    const Values all = sorted(reshaped(m.in(), {n}));
    const Value changes =
        compare("not_equal", sliced(all[0], 0, 1, n - 1), sliced(all[0], 0, 0, n - 1));
    const Values runs = m.builder.add("nonzero", {padded(changes, {1, 0}, changes.whole(1))});
    const Value is_run = compare("less", m.builder.integers(sequence(n)), runs[1]);
    const Value end = runs[1].whole(n);
    const Value starts = reshaped(runs[0], {n});
    const Value ends = padded(sliced(select(is_run, starts, end), 0, 1, n - 1), {0, 1}, end);
    const Value numbers =
        apply("cumulative_sum", {padded(cast(changes, DataType::Int64), {1, 0})}, {{"axis", 0}});

    Value inverse = apply("scatter", {numbers, all[1], numbers});
    Values each{gathered(all[0], 0, starts), gathered(all[1], 0, starts), ends - starts};
    if (m.integer("sorted", 1) == 0) {
        const Value order = sorted(select(is_run, each[1], end))[1];
        for (Value& list : each) {
            list = gathered(list, 0, order);
        }
        inverse = gathered(sorted(order)[1], 0, inverse);
    }
    const auto counted = [&](const Value& x) { return m.tensors.counts.with(x, {0, runs[1]}); };
    return m.give({counted(each[0]), counted(each[1]), inverse, counted(each[2])});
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
