// SPDX-License-Identifier: MIT
// Turns a single-shot detector's raw predictions into a short list of boxes.
#pragma once

#include <vector>

#include "umd/graph/operators/detection.hpp"

namespace npu::umd {

// Each has a row for every anchor.
struct Predictions {
    std::vector<float> encodings;  // y, x, height and width relative to the anchor, then anything
    std::vector<float> scores;     // of the background, if the model has one, then of each class
    std::vector<float> anchors;    // centre y, centre x, height, width
};

// Rows that are not used hold zeros.
struct Detections {
    std::vector<float> boxes;  // top, left, bottom, right
    std::vector<float> classes;
    std::vector<float> scores;
    float count = 0;
};

Detections detect(const DetectionSettings& settings, const Predictions& predictions);

}  // namespace npu::umd
