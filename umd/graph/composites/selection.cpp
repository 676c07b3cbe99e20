// SPDX-License-Identifier: MIT
// Operators that choose elements by their values, which is work for the kernel cores.
#include "umd/graph/builder.hpp"
#include "umd/graph/operators/common.hpp"
#include "umd/kernels/ranking_limits.h"

namespace npu::umd {

namespace {

Value along_rows(const Value& rows, const Value& indices) {
    return apply("gather", {rows, indices}, {{"axis", 1}, {"batch_dims", 1}});
}

// By 32 bits of each element, which for an int64 are the `high` or the low ones.
Value ranks_by_word(const Value& rows, std::int64_t k, bool smallest, bool high) {
    const std::int64_t n = rows.shape()[1];
    const char* kernel = n <= kRankLanes                            ? "builtin.rank_short"
                         : n <= kRankCapacity || k <= kRankMostBest ? "builtin.rank_best"
                                                                    : "builtin.rank_all";
    return apply(kernel, {rows}, {{"k", k}, {"smallest", smallest}, {"high", high}});
}

// The kernels are stable, so sorting by the low words first settles the ties among the high ones.
Value ranks(const Value& rows, std::int64_t k, bool smallest) {
    if (rows.type() != DataType::Int64 || k == 0) {
        return ranks_by_word(rows, k, smallest, false);
    }
    const Value by_low = ranks_by_word(rows, rows.shape()[1], smallest, false);
    return along_rows(by_low, ranks_by_word(along_rows(rows, by_low), k, smallest, true));
}

Values top_k(const Call& c, const Encoding&) {
    refuse_if(c.in().quantization().per_channel(), "a scale for each channel");
    const std::int64_t axis = c.attributes().integer("axis");
    const Value x = swapped(c.in(), axis);
    Shape shape = x.shape();
    const std::int64_t n = shape.back();
    const std::int64_t k = shape.back() = c.attributes().integer("k");
    expect(k <= n, "it takes {} elements from an axis of {}", k, n);

    const Value rows = reshaped(x, {element_count(dimensions(shape, 0, x.rank() - 1)), n});
    const Value indices = ranks(rows, k, c.attributes().flag("smallest"));
    return {swapped(reshaped(along_rows(rows, indices), shape), axis),
            swapped(reshaped(cast(indices, DataType::Int64), shape), axis)};
}

Values non_max_suppression(const Call& c, const Encoding&) {
    const Value boxes = widened(c.in(0));
    const Value scores = widened(c.in(1));
    const Shape& shape = scores.shape();
    expect(shape.size() == 3 && boxes.shape() == Shape{shape[0], shape[2], 4},
           "boxes {} and scores {} do not belong together", to_string(boxes.shape()),
           to_string(shape));
    const Attributes& options = c.attributes();
    const std::int64_t most = std::min(options.integer("max_boxes"), shape[2]);
    Value limit = reshaped(c.builder.integers({most}), {});
    if (c.in(4)) {
        refuse_if(!is_plain_integer(c.in(4).tensor()), "a limit that is no integer");
        const Value given = reshaped(cast(c.in(4), DataType::Int64), {});
        limit = apply("maximum", {apply("minimum", {given, limit}), limit.whole(0)});
    }
    const Value score = c.in(3) ? reshaped(widened(c.in(3)), {}) : scores.scalar(-HUGE_VAL);
    const Values found = c.builder.add(
        "builtin.suppress",
        {boxes, scores, reshaped(widened(c.in(2)), {}), score, cast(limit, DataType::Int32)},
        {{"most", most},
         {"classes", shape[1]},
         {"inclusive_iou", options.flag("inclusive_iou")},
         {"inclusive_score", options.flag("inclusive_score") || !c.in(3)},
         {"ordered_corners", options.flag("ordered_corners")}});
    return {cast(found[0], DataType::Int64), cast(found[1], DataType::Int64)};
}

Values nonzero(const Call& c, const Encoding&) {
    const Value x = c.in();
    refuse_if(x.count() >= INT32_MAX, "so many elements");
    const Value mask = x.type() == DataType::Bool ? x : apply("not_equal", {x, x.scalar(0)});
    const Values found = c.builder.add("builtin.find_true", {mask});

    Value indices = reshaped(found[0], {x.count(), 1});
    if (x.rank() != 1) {
        Shape extents = x.shape();
        std::ranges::replace(extents, 0, 1);
        const Value steps = c.builder.integers(dense_strides(extents), DataType::Int32);
        indices =
            apply("floor_mod", {indices / steps, c.builder.integers(extents, DataType::Int32)});
    }
    return {cast(indices, DataType::Int64), cast(found[1], DataType::Int64)};
}

}  // namespace

Operators composite_selection() {
    return {
        composite(
            "non_max_suppression",
            "Of (boxes [pictures, n, 4], scores [pictures, classes, n], IoU threshold, score "
            "threshold?, limit?): for each class, the int64 indices of the best boxes that "
            "overlap no better one, followed by zeros, and their number. A box is two "
            "opposite corners; with `ordered_corners` it is empty unless the lesser comes "
            "first. A value must pass its threshold, or if that is inclusive, reach it. A NaN "
            "score never does.",
            {3, 5},
            {{"max_boxes", Integer, INT32_MAX, 0},
             flag("inclusive_iou"),
             flag("inclusive_score"),
             flag("ordered_corners")},
            non_max_suppression),
        composite("nonzero",
                  "The int64 indices [elements, rank] of the elements that are not 0, in order and "
                  "followed by zeros, and their number.",
                  {1, 1}, {}, nonzero),
        composite(
            "top_k",
            "The `k` greatest or `smallest` stored values along an axis, by default the last, "
            "in order, and their int64 indices. Ties go to the lowest index, and NaN is "
            "greater than any number.",
            {1, 1}, {{"axis", Axis, -1}, {"k", Integer, {}, 0}, flag("smallest")}, top_k),
    };
}

}  // namespace npu::umd
