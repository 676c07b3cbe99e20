// SPDX-License-Identifier: MIT
// What the composites that slide a window over x [N, C, ...] share.
#pragma once

#include "umd/graph/builder.hpp"
#include "umd/graph/shapes.hpp"

namespace npu::umd {

// One for each spatial axis.
using WindowAxes = std::vector<WindowAxis>;

// Throws unless x has a spatial axis.
Shape spatial_extents(const Value& x);
Value with_channels_last(const Value& x);
Value with_channels_first(const Value& x);

// A list of `count` values, each of which is `least` by default.
Integers spatial_list(const Attributes& attributes, std::string_view name, std::size_t count,
                      std::int64_t least);
// From the attributes `strides`, `dilations` and `padding`, which may be absent.
WindowAxes window_axes(const Attributes& attributes, const Shape& window);
// The `strides` and `padding` of a window on a picture.
Attributes steps_of(const WindowAxis& y, const WindowAxis& x);

// x with two axes in place of `axis`: the window's positions, and its taps. The padding holds
// `fill`, or zeros.
Value windows_along(const Value& x, std::size_t axis, const WindowAxis& window,
                    const Value& fill = {});
// The transpose of that: each tap is added to its place on an axis of `extent`.
Value overlap_added(const Value& x, std::size_t axis, const WindowAxis& window,
                    std::int64_t extent);

// The expansions of `convolution` and `transposed_convolution` for three spatial axes, once the
// ranks, the bias and the groups are checked.
Value volume_convolution(const Call& c, const Encoding& result);
Value transposed_volume_convolution(const Call& c, const Encoding& result);
// And that of `deformable_convolution`.
Values deformable_convolution(const Call& c, const Encoding& result);

}  // namespace npu::umd
