// SPDX-License-Identifier: MIT
// The parts of a transformer.
#include "umd/graph/builder.hpp"
#include "umd/graph/operators/common.hpp"

namespace npu::umd {

Operators composite_transformers() {
    return {};
}

}  // namespace npu::umd
