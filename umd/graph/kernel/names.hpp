// SPDX-License-Identifier: MIT
// What each name in a kernel's declaration stands for: an operand, an axis or an attribute.
#pragma once

#include <vector>

#include "umd/graph/kernel/c_parameters.hpp"
#include "umd/graph/kernel/clauses.hpp"
#include "umd/graph/kernel/declaration.hpp"

namespace npu::umd {

// Fills in the parameters and the attributes of a kernel that has its typed operands, its cuts and
// its budget, and checks each name in those. Throws InvalidModel.
void resolve_names(KernelDeclaration& kernel, const std::vector<CParameter>& parameters,
                   const std::vector<KernelClauses::Default>& defaults);

}  // namespace npu::umd
