// SPDX-License-Identifier: MIT
// Functions that are formulas over those of the vector engine.
#include "umd/graph/builder.hpp"
#include "umd/graph/operators/common.hpp"

namespace npu::umd {

Operators composite_mathematics() {
    return {};
}

}  // namespace npu::umd
