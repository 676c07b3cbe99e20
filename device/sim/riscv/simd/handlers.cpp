// SPDX-License-Identifier: MIT
// Which operations have a fast path. Each one costs build time, so the rare ones have none.
#include "device/sim/riscv/vector/handlers.hpp"

#include <utility>

#include "device/sim/riscv/simd/arithmetic.hpp"
#include "device/sim/riscv/simd/reductions.hpp"
#include "device/sim/riscv/simd/transfers.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::riscv::NPU_TARGET {
namespace {

using enum VectorOperation;

constexpr bool exists(VectorOperation operation, int sew) {
    const Shape shape = shape_of(operation);
    const int result = (shape.rules & kDoubleResult) != 0 ? sew + 1 : width_of(shape.vd, sew);
    const int widest = std::max(result, width_of(shape.vs2, sew));
    const bool on_floats = (operation >= Fadd && operation < Redsum) || operation >= Fredusum;
    return width_of(shape.vs2, sew) >= 0 && (on_floats ? widest == 2 : widest < kWidths);
}

constexpr VectorOperation without_rtz(VectorOperation operation) {
    constexpr int kDistance = static_cast<int>(FcvtRtzXuF) - static_cast<int>(FcvtXuF);
    return static_cast<VectorOperation>(static_cast<int>(operation) -
                                        (truncates(operation) ? kDistance : 0));
}

template <VectorOperation Operation, int Sew>
constexpr VectorHandler handler() {
    if constexpr (Operation == UnitStride || Operation == FaultOnlyFirst) {
        return run_unit_stride<false>;
    } else if constexpr (Operation == WholeRegisters) {
        return run_unit_stride<true>;
    } else if constexpr (Operation == MoveWhole) {
        return run_whole_move;
    } else if constexpr (Operation >= Fredosum || !exists(Operation, Sew) ||
                         (Operation >= Adc && Operation <= Rem) ||
                         (Operation >= Fclass && Operation <= Frsqrt7)) {
        return exact_handler(Operation);
    } else if constexpr (Operation >= Redsum) {
        return run_reduction<Operation, Sew>;
    } else if constexpr (Operation >= Fadd && Operation <= FcvtFX) {
        return run_if_rounding_to_even<Operation, Sew>;
    } else if constexpr (Operation >= FcvtXuF && Operation <= FncvtRtzXF) {
        return run_conversion<without_rtz(Operation), Sew>;
    } else {
        return run_elements<Operation, Sew>;
    }
}

template <std::size_t... Operations>
constexpr VectorHandlers handlers(std::index_sequence<Operations...>) {
    return {{{handler<static_cast<VectorOperation>(Operations), 0>()...},
             {handler<static_cast<VectorOperation>(Operations), 1>()...},
             {handler<static_cast<VectorOperation>(Operations), 2>()...}}};
}

}  // namespace

constinit const VectorHandlers kHandlers = handlers(std::make_index_sequence<kVectorOperations>());

}  // namespace npu::sim::riscv::NPU_TARGET
HWY_AFTER_NAMESPACE();
