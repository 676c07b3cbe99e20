// SPDX-License-Identifier: MIT
// Random numbers.
#include "umd/graph/builder.hpp"
#include "umd/graph/operators/common.hpp"

namespace npu::umd {

Operators composite_random() {
    return {};
}

}  // namespace npu::umd
