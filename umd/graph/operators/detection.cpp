// SPDX-License-Identifier: MIT
#include "umd/graph/operators/detection.hpp"

#include "umd/graph/operators/common.hpp"

namespace npu::umd {

std::vector<Shape> detection_shapes(const NodeView& view) {
    for (const TensorId id : view.node.inputs) {
        const Tensor& input = view.graph.tensor(id);
        refuse_if(!is_real(input) && !is_quantized(input),
                  "an input that is neither float nor quantized with one scale");
    }
    require_rank(view.input(0), 3, "box encodings");
    require_rank(view.input(1), 3, "scores");
    const DetectionSettings settings = DetectionSettings::from(view.attributes());
    const Shape& boxes = view.input(0).shape;
    const Shape& scores = view.input(1).shape;
    const std::int64_t background = scores[2] - settings.classes;
    if (boxes[0] != 1 || scores[0] != 1 || boxes[2] < 4 || scores[1] != boxes[1] ||
        background < 0 || background > 1 || view.input(2).shape != Shape{boxes[1], 4}) {
        fail(ErrorKind::InvalidArgument,
             "boxes {}, scores {} and anchors {} do not describe one picture with {} classes",
             to_string(boxes), to_string(scores), to_string(view.input(2).shape), settings.classes);
    }
    const std::int64_t rows = settings.max_detections * settings.classes_per_detection;
    return {{1, rows, 4}, {1, rows}, {1, rows}, {1}};
}

DetectionSettings DetectionSettings::from(const Attributes& attributes) {
    const auto real = [&](std::string_view name) {
        return static_cast<float>(attributes.real(name));
    };
    return {
        .classes = attributes.integer("num_classes"),
        .max_detections = attributes.integer("max_detections"),
        .classes_per_detection = attributes.integer("max_classes_per_detection"),
        .detections_per_class = attributes.integer("detections_per_class"),
        .per_class = attributes.flag("use_regular_nms"),
        .score_threshold = real("nms_score_threshold"),
        .iou_threshold = real("nms_iou_threshold"),
        .y_scale = real("y_scale"),
        .x_scale = real("x_scale"),
        .height_scale = real("h_scale"),
        .width_scale = real("w_scale"),
    };
}

}  // namespace npu::umd
