// SPDX-License-Identifier: MIT
#include "tools/npu/results/detections.hpp"

#include <algorithm>

namespace npu::cli {

std::vector<Detection> read_detections(const npu_detector& detector,
                                       const std::vector<Tensor>& outputs,
                                       const std::vector<Bytes>& values,
                                       const std::vector<std::string>& labels, double min_score) {
    const auto element = [&](std::size_t output, std::size_t index) {
        return real_at(outputs[output], values[output], index);
    };
    // The count is of boxes, and a box takes several rows if the model gives it several classes.
    // Rows that are not used have no score.
    const std::size_t rows =
        element(detector.count, 0) > 0 ? element_count(outputs[detector.scores].shape) : 0;
    std::vector<Detection> found;
    for (std::size_t row = 0; row < rows; ++row) {
        Detection detection{static_cast<std::size_t>(element(detector.classes, row)),
                            element(detector.scores, row)};
        for (std::size_t side = 0; side < detection.box.size(); ++side) {
            detection.box[side] = element(detector.boxes, row * detection.box.size() + side);
        }
        if (detection.score >= min_score && detection.score != 0) {
            detection.label = detection.index < labels.size() ? labels[detection.index] : "";
            found.push_back(std::move(detection));
        }
    }
    std::ranges::stable_sort(found, std::greater(), &Detection::score);
    return found;
}

}  // namespace npu::cli
