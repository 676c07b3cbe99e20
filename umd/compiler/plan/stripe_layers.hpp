// SPDX-License-Identifier: MIT
#pragma once

#include "umd/compiler/plan/allocate.hpp"

namespace npu::umd {

// Where tensors did not fit in SRAM, runs the kernels around them a stripe of rows at a time, so
// that no such tensor exists whole. The plan is allocated before and after, and changes only if
// that leaves it less memory traffic.
void stripe_layers(Plan& plan, const AllocationOptions& options, Allocation& allocation);

// The two ways to do it. Each gives the new list of kernels, or none, and adds their temporaries to
// the plan. `capacity` is the SRAM for temporaries.
std::vector<Kernel> stripe_rows(Plan& plan, std::int64_t capacity);      // matrices of any rank
std::vector<Kernel> stripe_pictures(Plan& plan, std::int64_t capacity);  // windows that overlap

// Bounds the compiler's own memory.
inline constexpr double kMostAddedKernels = 16384;

}  // namespace npu::umd
