// SPDX-License-Identifier: MIT
// The passes over a plan, before it is allocated. None changes a bit of any result.
#pragma once

#include "umd/compiler/plan/plan.hpp"

namespace npu::umd {

// constants.cpp: Makes a constant of each temporary of at most `most_elements` that is computed
// from constants alone, and of each operand that is one number.
void fold_constant_kernels(Plan& plan, std::int64_t most_elements);

// tables.cpp: Makes one lookup of any chain of functions from an 8-bit tensor to another.
void tabulate_chains(Plan& plan);

// fusion.cpp: Joins element-wise kernels into chains, and gives those to the products that feed
// them.
void fuse_kernels(Plan& plan);

}  // namespace npu::umd
