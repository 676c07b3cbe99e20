// SPDX-License-Identifier: MIT
// Pools along any number of axes.
#include "umd/graph/builder.hpp"
#include "umd/graph/operators/common.hpp"

namespace npu::umd {

Operators composite_pooling() {
    return {};
}

}  // namespace npu::umd
