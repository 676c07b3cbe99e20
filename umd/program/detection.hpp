// SPDX-License-Identifier: MIT
// Turns a single-shot detector's raw predictions into a short list of boxes.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "umd/graph/graph.hpp"
#include "umd/graph/operators/detection.hpp"

namespace npu::umd {

// The real values of a dense tensor with at most one scale. Few of them are ever read.
class Reals {
public:
    Reals(const TensorInfo& info, std::span<const std::byte> data);

    std::size_t size() const { return size_; }
    float operator[](std::size_t index) const;

private:
    const TensorInfo& info_;
    const std::byte* data_;
    std::size_t element_bytes_;
    std::size_t size_;
};

// Each has a row for every anchor.
struct Predictions {
    Reals encodings;    // y, x, height and width relative to the anchor, then anything
    Reals scores;       // of the background, if the model has one, then of each class
    Reals anchors;      // centre y, centre x, height, width
    Reals best_scores;  // of the classes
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
