// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>

#include "umd/graph/attributes.hpp"

namespace npu::umd {

// The attributes of a `detection_postprocess` node.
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

}  // namespace npu::umd
