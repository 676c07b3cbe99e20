// SPDX-License-Identifier: MIT
// Resizing along any axes.
#include "umd/graph/builder.hpp"
#include "umd/graph/operators/common.hpp"

namespace npu::umd {

Operators composite_resizing() {
    return {};
}

}  // namespace npu::umd
