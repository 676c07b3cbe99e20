// SPDX-License-Identifier: MIT
// The layers of state-space models.
#include "umd/graph/builder.hpp"
#include "umd/graph/operators/common.hpp"

namespace npu::umd {

Operators composite_state_spaces() {
    return {};
}

}  // namespace npu::umd
