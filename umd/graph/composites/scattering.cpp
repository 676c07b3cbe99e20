// SPDX-License-Identifier: MIT
// Operators that write to places that indices choose.
#include "umd/graph/builder.hpp"
#include "umd/graph/operators/common.hpp"

namespace npu::umd {

Operators composite_scattering() {
    return {};
}

}  // namespace npu::umd
