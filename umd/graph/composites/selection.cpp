// SPDX-License-Identifier: MIT
// Operators that choose elements by their values, which is work for the kernel cores.
#include "umd/graph/builder.hpp"
#include "umd/graph/control.hpp"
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

// The intersection over the union of each box and one of them. It is 0 if either is empty.
Value overlaps(const Value& boxes, const Value& index) {
    const Value first = sliced(boxes, 1, 0, 2);
    const Value second = sliced(boxes, 1, 2, 2);
    const Value low = apply("minimum", {first, second});
    const Value high = apply("maximum", {first, second});
    const auto area_of = [](const Value& sides) {
        return reshaped(sliced(sides, 1, 0, 1) * sliced(sides, 1, 1, 1), {sides.shape()[0]});
    };
    const Value areas = area_of(high - low);
    const Value shared = area_of(clamped(apply("minimum", {high, gathered(high, 0, index)}) -
                                             apply("maximum", {low, gathered(low, 0, index)}),
                                         0));
    const Value zero = shared.scalar(0);
    return select(apply("less", {zero, shared}),
                  shared / (areas + gathered(areas, 0, index) - shared), zero);
}

// A box that is out has the score -infinity, which passes no threshold.
Values soft_suppression(const Call& c, const Encoding&) {
    const Value boxes = widened(c.in(0));
    const Value scores = widened(c.in(1));
    const std::int64_t n = scores.count();
    expect(scores.rank() == 1 && boxes.shape() == Shape{n, 4},
           "boxes {} and scores {} do not belong together", to_string(boxes.shape()),
           to_string(scores.shape()));
    const auto number = [&](std::size_t i) { return reshaped(widened(c.in(i)), {}); };
    const Value zero = scores.scalar(0);
    const Value sigma = apply("require", {number(4), apply("less_equal", {zero, number(4)})},
                              {{"message", "sigma is negative"}});
    const Value rate = select(apply("less", {zero, sigma}), -0.5 / sigma, zero);
    const Value out = scores.scalar(-HUGE_VAL);
    const auto passing = [&](const Value& x) {
        return select(apply("less", {number(3), x}), x, out);
    };
    const Value places = c.builder.integers(sequence(n));
    const Value none = places.whole(0);
    const std::int64_t most = std::min(c.attributes().integer("max_boxes"), n);
    if (most == 0) {
        return {broadcast(none, {0}), broadcast(zero, {0}), none};
    }

    const Values found =
        repeat(c.builder, most, {passing(scores), none}, [&](const Value&, const Values& carried) {
            const Value& left = carried[0];
            const Value best =
                reshaped(apply("arg_max", {left}, {{"axis", 0}}, DataType::Int64), {});
            const Value score = gathered(left, 0, best);
            leave_unless(apply("less", {out, score}));
            const Value iou = overlaps(boxes, best);
            const Value stays = apply("logical_and", {apply("less", {iou, number(2)}),
                                                      apply("not_equal", {places, best})});
            const Value faded = passing(left * apply("exp", {rate * iou * iou}));
            return Pass{{select(stays, faded, out), carried[1] + none.whole(1)}, {best, score}};
        });
    return {found[2], found[3], found[1]};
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
        composite("soft_suppression",
                  "Of (boxes [n, 4], scores [n], IoU threshold, score threshold, sigma): the int64 "
                  "indices of the best boxes, their scores, both followed by zeros, and their "
                  "number. Each box that is chosen removes those that reach the IoU threshold with "
                  "it, and multiplies the others' scores by exp(-IoU^2 / 2 sigma).",
                  {5, 5}, {{"max_boxes", Integer, INT32_MAX, 0}}, soft_suppression),
        composite(
            "top_k",
            "The `k` greatest or `smallest` stored values along an axis, by default the last, "
            "in order, and their int64 indices. Ties go to the lowest index, and NaN is "
            "greater than any number.",
            {1, 1}, {{"axis", Axis, -1}, {"k", Integer, {}, 0}, flag("smallest")}, top_k),
    };
}

}  // namespace npu::umd
