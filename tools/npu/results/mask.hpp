// SPDX-License-Identifier: MIT
// Segmentation: a class for each pixel.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/npu/tensors.hpp"

namespace npu::cli {

// How an output holds a mask.
struct MaskLayout {
    std::size_t output;
    std::size_t height;
    std::size_t width;
    // Scores for each pixel: 0 if it holds the class itself, and 1 for foreground against
    // background.
    std::size_t scores;
    bool planar;
};

struct Mask {
    std::size_t height;
    std::size_t width;
    std::vector<std::size_t> classes;  // by rows; 0 is the background
};

struct Segment {
    std::size_t index;  // of its class
    double share;       // of the pixels
    std::string label;  // may be empty
};

// Nothing unless exactly one output has the shape of a mask.
std::optional<MaskLayout> find_mask(const std::vector<Tensor>& inputs,
                                    const std::vector<Tensor>& outputs);

// Of equal scores, the lowest class wins.
Mask read_mask(const MaskLayout& layout, const Tensor& output, const Bytes& values);

// The largest first, without labels.
std::vector<Segment> segments_of(const Mask& mask);

}  // namespace npu::cli
