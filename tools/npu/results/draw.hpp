// SPDX-License-Identifier: MIT
// Paints results on a picture of three channels.
#pragma once

#include "tools/npu/io/picture.hpp"
#include "tools/npu/results/detections.hpp"
#include "tools/npu/results/mask.hpp"

namespace npu::cli {

void draw_detections(Picture& picture, const std::vector<Detection>& detections);

// Stretches the mask over the picture, tints all but the background, and adds a legend.
void draw_mask(Picture& picture, const Mask& mask, const std::vector<Segment>& segments);

}  // namespace npu::cli
