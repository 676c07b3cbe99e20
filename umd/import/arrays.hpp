// SPDX-License-Identifier: MIT
// Conventions for shapes and indices that the frameworks have in common.
#pragma once

#include "umd/graph/value.hpp"

namespace npu::umd {

// The shape for this many elements, if one of its extents may be -1.
Shape with_free_extent(Shape shape, std::int64_t count);
// Without these axes, or if there are none, without any whose extent is 1.
Shape squeezed(const Shape& shape, const Integers& axes);
// The axes are those of the result.
Shape unsqueezed(const Shape& shape, const Integers& axes);

Values split(const Value& x, std::size_t axis, const Integers& sizes);

// As Python's.
Integers range(std::int64_t start, std::int64_t limit, std::int64_t step);

// The padding, on both sides together, that gives a window one place for each stride of an axis.
std::int64_t same_padding(std::int64_t extent, std::int64_t stride, std::int64_t span);

}  // namespace npu::umd
