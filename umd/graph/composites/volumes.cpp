// SPDX-License-Identifier: MIT
// Convolutions along three axes.
#include "umd/graph/builder.hpp"
#include "umd/graph/operators/common.hpp"

namespace npu::umd {

Operators composite_volumes() {
    return {};
}

}  // namespace npu::umd
