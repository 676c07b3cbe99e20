// SPDX-License-Identifier: MIT
// How the operands of a function on the kernel cores follow the axes along which it may be cut.
#pragma once

#include <optional>

#include "umd/compiler/plan/plan.hpp"

namespace npu::umd {

// Which of the declaration's cuts this dimension of an operand is.
std::optional<std::size_t> cut_of(const KernelDeclaration& declared,
                                  const KernelDimension& dimension);

// The extents with which the function is called for a tile of this size along each cut.
Extents extents_of_tile(const kernel::Launch& launch, const Shape& size);
// Of one copy of an operand for those extents, rounded up as a slot in SRAM is.
std::int64_t slot_bytes(const KernelDeclaration& declared, const KernelOperand& operand,
                        DataType type, const Extents& extents);

// The SRAM that a kernel needs for its smallest tile; 0 unless it is a launch.
std::int64_t smallest_tile_bytes(const Kernel& kernel);

// Whether each part of this input is in SRAM before the bytes of an output that lies on it are
// written.
bool is_read_before_written(const Kernel& kernel, const kernel::Launch& launch, std::size_t input);

}  // namespace npu::umd
