// SPDX-License-Identifier: MIT
// Which function runs a vector instruction.
#pragma once

#include "device/sim/riscv/context.hpp"

namespace npu::sim::riscv {

// The exact path, which is the specification: a VectorHandler for each family of operations.
bool execute_elements(Context& context, const VectorInstruction& v);
bool execute_reduction(Context& context, const VectorInstruction& v);
bool execute_on_masks(Context& context, const VectorInstruction& v);
bool execute_permutation(Context& context, const VectorInstruction& v);
bool execute_transfer(Context& context, const VectorInstruction& v);

constexpr VectorHandler exact_handler(VectorOperation operation) {
    using enum VectorOperation;
    return operation < Redsum       ? execute_elements
           : operation < Mandn      ? execute_reduction
           : operation < MoveToX    ? execute_on_masks
           : operation < UnitStride ? execute_permutation
                                    : execute_transfer;
}

// Those of Isa::Scalar are exact. The others keep no flags and tell no watcher.
const VectorHandlers& vector_handlers(Isa isa);

namespace narrow {
extern const VectorHandlers kHandlers;
}

namespace avx512 {
extern const VectorHandlers kHandlers;
}

}  // namespace npu::sim::riscv
