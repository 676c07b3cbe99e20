// SPDX-License-Identifier: MIT
// Turns a single-shot detector's raw predictions into a short list of boxes.
#include "umd/graph/operators/detection.hpp"

#include "umd/graph/builder.hpp"
#include "umd/graph/operators/common.hpp"

namespace npu::umd {

namespace {

// Detections, as matrices or as what broadcasts to those. They are the top left corner of a table
// that has a row for each box of the result and a column for each of its classes.
struct Found {
    Value anchors;
    Value labels;
    Value scores;
    Value count;  // of the rows that are used, as a list of one
};

// What the kernels decode boxes from.
struct Boxes {
    Value codes;
    Value anchors;
    Attributes scales;
};

Value real(const Value& x) {
    return is_float(x.type()) ? widened(x) : apply("dequantize", {x});
}

// For each row of scores, the int32 indices of the anchors that it keeps, and their number.
Values suppressed(const DetectionSettings& settings, const Boxes& boxes, const Value& scores,
                  std::int64_t limit) {
    Attributes attributes = boxes.scales;
    attributes.set("most", std::min(limit, scores.shape()[1]));
    attributes.set("iou", settings.iou_threshold);
    attributes.set("score", settings.score_threshold);
    return scores.builder().add("builtin.suppress_detections", {boxes.codes, boxes.anchors, scores},
                                attributes);
}

Value places_below(std::int64_t bound, const Value& counts) {
    return apply("less", {counts.builder().integers(sequence(bound), DataType::Int32), counts});
}

// Here and below, the scores are [anchors, classes].
Found across_classes(const DetectionSettings& settings, const Boxes& boxes, const Value& scores) {
    const Value best = real(reduced("reduce_max", scores, {1}));
    const Values kept = suppressed(settings, boxes, along(best, 1, 2), settings.max_detections);
    const Value anchors = reshaped(kept[0], {kept[0].count()});
    const Values ranked =
        scores.builder().add("top_k", {gathered(scores, 0, anchors)},
                             {{"k", std::min(settings.classes_per_detection, settings.classes)}});
    return {along(anchors, 0, 2), ranked[1], real(ranked[0]), kept[1]};
}

Found within_classes(const DetectionSettings& settings, const Boxes& boxes, const Value& scores) {
    const Value by_class = real(swapped(scores));
    const Values kept =
        suppressed(settings, boxes, by_class,
                   std::min(settings.detections_per_class, settings.max_detections));
    const std::int64_t each = kept[0].shape()[1];
    const Value values = apply("gather_elements", {by_class, kept[0]}, {{"axis", 1}});
    // Among the smallest, a NaN comes after even the worst score.
    const Value costs = select(places_below(each, along(kept[1], 0, 2)), apply("neg", {values}),
                               values.scalar(NAN));
    const std::int64_t k = std::min(settings.max_detections, costs.count());
    const Value best = scores.builder().add("top_k", {reshaped(costs, {costs.count()})},
                                            {{"k", k}, {"smallest", 1}})[1];
    const auto column_of = [&](const Value& x) {
        return along(gathered(reshaped(x, {x.count()}), 0, best), 0, 2);
    };
    const Value total = reduced("sum", kept[1], {0});
    return {column_of(kept[0]), along(best / best.whole(each), 0, 2), column_of(values),
            apply("minimum", {total, total.whole(k)})};
}

// The table as the operator's results.
Values listed(const Found& found, const Boxes& boxes, const Shape& table) {
    const Shape& corner = found.labels.shape();
    const auto flat = [&](const Value& x) {
        const Integers rest{0, table[0] - corner[0], 0, table[1] - corner[1]};
        return reshaped(padded(broadcast(x, corner), rest), {element_count(table)});
    };
    Values results = found.count.builder().add(
        "builtin.list_detections",
        {boxes.codes, boxes.anchors, flat(along(places_below(corner[0], found.count), 0, 2)),
         flat(found.anchors), flat(cast(found.labels, DataType::Int32)), flat(found.scores)},
        boxes.scales);
    results.push_back(cast(found.count, DataType::Float32));
    return results;
}

Values detect(const Call& c, const Encoding&) {
    const std::vector<Shape> shapes = detection_shapes({c.builder.graph(), c.node});
    const DetectionSettings settings = DetectionSettings::from(c.attributes());
    const Shape& all = c.in(1).shape();
    if (all[1] == 0) {
        Values zeros;
        for (const Shape& shape : shapes) {
            zeros.push_back(broadcast(c.builder.reals({0}), shape));
        }
        return zeros;
    }
    const Boxes boxes{real(sliced(c.in(0), 2, 0, 4)),
                      real(c.in(2)),
                      {{"per_y", settings.y_scale},
                       {"per_x", settings.x_scale},
                       {"per_height", settings.height_scale},
                       {"per_width", settings.width_scale}}};
    Value scores =
        sliced(reshaped(c.in(1), {all[1], all[2]}), 1, all[2] - settings.classes, settings.classes);
    if (is_float(scores.type())) {
        scores = apply("maximum", {scores, scores.scalar(-HUGE_VAL)});  // in place of a NaN
    }
    if (settings.per_class) {
        return listed(within_classes(settings, boxes, scores), boxes, {shapes[1][1], 1});
    }
    return listed(across_classes(settings, boxes, scores), boxes,
                  {settings.max_detections, settings.classes_per_detection});
}

}  // namespace

Operators composite_detection() {
    Specs attributes{flag("use_regular_nms")};
    for (const char* name :
         {"num_classes", "max_detections", "max_classes_per_detection", "detections_per_class"}) {
        attributes.push_back({name, Integer, {}, 1, 1 << 16});
    }
    for (const char* name :
         {"nms_score_threshold", "nms_iou_threshold", "y_scale", "x_scale", "h_scale", "w_scale"}) {
        attributes.push_back({name, Real});
    }
    return {
        composite(kDetection,
                  "Of (box encodings, scores, anchors), which are float or quantized: decodes "
                  "boxes and suppresses overlapping ones. Gives boxes, classes, scores and their "
                  "count.",
                  {3, 3}, attributes, detect)};
}

}  // namespace npu::umd
