// SPDX-License-Identifier: MIT
// Where the pixels of a Resize's result lie in its input. All of it is rounded as in ONNX Runtime,
// so that ties agree.
#pragma once

#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx::resizing {

struct Axis {
    std::int64_t from;
    std::int64_t to;
    float scale;
    // The part that tf_crop_and_resize reads.
    float start = 0;
    float end = 1;

    bool changes() const { return from != to || scale != 1; }
};

std::vector<Axis> axes_of(const Mapping& m);
std::string transformation(const Mapping& m);
// Where each output position lies in the input.
std::vector<float> coordinates(const Mapping& m, const Axis& axis);
// The pixel of the input that is nearest to a position.
std::int64_t inside(float position, const Axis& axis);
Integers nearest_sources(const Mapping& m, const Axis& axis);

}  // namespace npu::umd::onnx::resizing
