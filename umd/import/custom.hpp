// SPDX-License-Identifier: MIT
// Custom operators, which the user's kernels compute.
#pragma once

#include "umd/graph/kernel/library.hpp"
#include "umd/import/mapping.hpp"

namespace npu::umd {

// The kernel that has the operator's name, whatever its domain. Null if there is none.
const CoreKernel* custom_kernel(const Source& source, const Graph& graph, std::string_view kind);

// Why no loaded kernel computes an operator that has no mapper. Empty if none was meant to.
std::string why_no_kernel(const Source& source, const Graph& graph, std::string_view kind);

Value map_custom(OperatorMapping& m, const CoreKernel& kernel);

}  // namespace npu::umd
