// SPDX-License-Identifier: MIT
#pragma once

#include <hw/block_format.h>

#include "umd/graph/attributes.hpp"

namespace npu::umd {

// From `bits`, `block`, `group` and `offsets`. Throws InvalidArgument if the device has no such
// one.
npu_block_format block_format_of(const Attributes& attributes);

}  // namespace npu::umd
