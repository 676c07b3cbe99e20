// SPDX-License-Identifier: MIT
#pragma once

#include <hw/block_format.h>

#include "umd/graph/operator.hpp"

namespace npu::umd {

// From `bits`, `block`, `group` and `offsets`. Throws InvalidArgument if the device has no such
// one.
npu_block_format block_format_of(const Attributes& attributes);

// The part of block_operators() that is in blockwise.cpp.
Operators blockwise_operators();

}  // namespace npu::umd
