// SPDX-License-Identifier: MIT
#pragma once

#include "umd/compiler/plan/allocate.hpp"

namespace npu::umd {

// Where pictures did not fit in SRAM, runs the kernels around them a stripe of rows at a time, so
// that no such picture exists whole. The plan is allocated before and after, and changes only if
// that leaves it less memory traffic.
void stripe_layers(Plan& plan, const AllocationOptions& options, Allocation& allocation);

}  // namespace npu::umd
