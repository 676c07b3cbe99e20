// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "umd/graph/graph.hpp"

namespace npu::umd {

inline constexpr std::string_view kDetection = "detection_postprocess";

// The attributes of such a node.
struct DetectionSettings {
    std::int64_t classes;
    std::int64_t max_detections;
    std::int64_t classes_per_detection;
    std::int64_t detections_per_class;
    bool per_class;  // suppress overlapping boxes within each class, not across all
    float score_threshold;
    float iou_threshold;
    float y_scale;
    float x_scale;
    float height_scale;
    float width_scale;

    // Of a node that the support check accepts.
    static DetectionSettings from(const Attributes& attributes);
};

// Those of its results. Throws, with a reason, if its inputs are wrong.
std::vector<Shape> detection_shapes(const NodeView& view);

}  // namespace npu::umd
