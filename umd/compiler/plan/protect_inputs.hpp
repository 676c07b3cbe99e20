// SPDX-License-Identifier: MIT
#pragma once

#include "umd/compiler/plan/plan.hpp"

namespace npu::umd {

// A run may bind an output where an input is. So an output that would be written while an input is
// still to be read is computed in a temporary, and copied out at the end.
void protect_inputs(Plan& plan);

}  // namespace npu::umd
