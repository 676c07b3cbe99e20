// SPDX-License-Identifier: MIT
// The attributes with which ONNX's operators slide a window along `count` spatial axes.
#pragma once

#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {

// Of the first input.
std::size_t spatial_axes(const Mapping& m);
// An attribute with a value for each axis, which is `least` by default.
Integers spatial(const Mapping& m, std::string_view name, std::size_t count, std::int64_t least);

std::string padding_mode(const Mapping& m);
// The `pads`, in the graph's order: before and after each axis.
Integers stated_padding(const Mapping& m, std::size_t count);
// Divides an axis's padding between its ends, as `auto_pad` says.
void share_padding(const Mapping& m, Integers& padding, std::size_t axis, std::int64_t total);

// The graph's `strides`, `dilations` and `padding` for a window on a picture of these extents.
Attributes sliding(const Mapping& m, const Shape& window, const Shape& extents);
// The same for the first input.
Attributes sliding(const Mapping& m, const Shape& window);
Shape window_of_weights(const Mapping& m, const Value& weights);
// Those of a convolution. Throws unless `group` is what the channels of x and the weights imply.
Attributes convolution_attributes(const Mapping& m, const Value& x, const Value& weights);

}  // namespace npu::umd::onnx
