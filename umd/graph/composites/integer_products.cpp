// SPDX-License-Identifier: MIT
// Products of plain integers, and of weights in blocks.
#include "umd/graph/builder.hpp"
#include "umd/graph/operators/common.hpp"

namespace npu::umd {

Operators composite_integer_products() {
    return {};
}

}  // namespace npu::umd
