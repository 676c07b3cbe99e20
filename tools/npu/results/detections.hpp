// SPDX-License-Identifier: MIT
#pragma once

#include <array>
#include <string>
#include <vector>

#include "tools/npu/tensors.hpp"

namespace npu::cli {

struct Detection {
    std::size_t index;  // of its class
    double score;
    std::array<double, 4> box;  // top, left, bottom and right; the picture spans 0 to 1
    std::string label;          // may be empty
};

// Those with at least `min_score`, the best first. `labels` has one for each class, or none.
std::vector<Detection> read_detections(const npu_detector& detector,
                                       const std::vector<Tensor>& outputs,
                                       const std::vector<Bytes>& values,
                                       const std::vector<std::string>& labels, double min_score);

}  // namespace npu::cli
