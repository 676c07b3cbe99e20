// SPDX-License-Identifier: MIT
// Products that are rearranged into matrix products.
#include "umd/graph/builder.hpp"
#include "umd/graph/operators/common.hpp"

namespace npu::umd {

Operators composite_products() {
    return {};
}

}  // namespace npu::umd
