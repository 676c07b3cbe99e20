// SPDX-License-Identifier: MIT
// Operators on the bits of integers.
#include "umd/graph/builder.hpp"
#include "umd/graph/operators/common.hpp"

namespace npu::umd {

Operators composite_bits() {
    return {};
}

}  // namespace npu::umd
