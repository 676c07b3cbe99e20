// SPDX-License-Identifier: MIT
// The shapes that files give to inputs whose extents are not fixed.
#pragma once

#include <string>

#include "tools/npu/tensors.hpp"

namespace npu::cli {

// An array has its own. Sound or raw bytes set the one extent that has a range, and anything else
// takes the greatest. With `is_stack`, an array has many values of the input along its first axis.
Shape shape_in(const std::string& path, const Tensor& input, bool is_stack);

}  // namespace npu::cli
