// SPDX-License-Identifier: MIT
// Runs a kernel at compile time, by the device's own specification.
#pragma once

#include <cstddef>
#include <span>

#include "umd/compiler/plan/plan.hpp"

namespace npu::umd {

// The pointers are to the start of each view's buffer. Gives false for a kernel that would fail the
// job, for one that finds an index, and for a product of blocks.
bool evaluate(const Kernel& kernel, std::span<const std::byte* const> inputs, std::byte* output);

// The bits of an operand's value at this element, in the compute type.
std::int64_t operand_bits(const std::byte* element, DataType type, npu_operand operand,
                          DataType compute_type);

}  // namespace npu::umd
