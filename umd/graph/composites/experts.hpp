// SPDX-License-Identifier: MIT
#pragma once

#include "umd/graph/operator.hpp"

namespace npu::umd {

Operators composite_experts();

}  // namespace npu::umd
