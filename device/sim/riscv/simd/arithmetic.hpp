// SPDX-License-Identifier: MIT
// Each loop is the scalar definition, which the compiler vectorises.
#pragma once

#include "device/sim/riscv/simd/blocks.hpp"
#include "device/sim/riscv/vector/elements.hpp"
#include "device/sim/riscv/vector/handlers.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::riscv::NPU_TARGET {

template <VectorOperation Operation, int Sew, Rounding Mode = kToEven>
HWY_INLINE Word apply(Word a, Word b, Word d, FixedPoint fixed) {
    if constexpr (Operation >= VectorOperation::Fadd) {
        HostFloats floats{Mode};
        return float_element(Operation, a, b, d, floats);
    } else {
        return integer_element<Element<Sew>>(Operation, a, b, d, fixed);
    }
}

template <VectorOperation Operation, int Sew, Rounding Mode = kToEven>
bool run_elements(Context& context, const VectorInstruction& v) {
    constexpr Shape kShape = shape_of(Operation);
    constexpr bool kMerges = Operation == VectorOperation::Merge;
    using A = Element<width_of(kShape.vs2, Sew)>;
    using B = Element<Sew>;
    using D = Element<width_of(kShape.vd, Sew)>;
    constexpr Word kCount = std::max(kBlockOf<A>, kBlockOf<B>);
    using Bits = BitsFor<kCount>;

    const std::byte* mask = context.group(0);
    const std::byte* vs2 = context.group(v.rs2);
    const std::byte* b = context.group(v.rs1);
    std::byte* vd = context.group(v.rd);
    const FixedPoint fixed(context.hart.vcsr);

    // A scalar becomes a block that is read again and again, so that one loop serves every form.
    alignas(64) std::byte repeated[kCount * sizeof(B)];
    std::size_t b_step = sizeof(repeated);
    if (kShape.vs1 != Operand::Nothing && v.source != VectorInstruction::Source::Vector) {
        for (std::size_t at = 0; at < sizeof(repeated); at += kVectorBytes) {
            store(repeated + at, hn::Set(kOf<B>, static_cast<B>(context.scalar(v))));
        }
        b = repeated;
        b_step = 0;
    }

    const bool masked = v.masked && !kMerges;
    const Active active(context, masked);
    const std::size_t all_active_end = masked ? 0 : active.end() / kCount * kCount;
    for (std::size_t first = 0; first < active.end(); first += kCount, b += b_step) {
        Block<D, kCount> block;
        if constexpr (kMerges) {
            const auto chosen = get<Bits>(mask, first / kCount);
            for (Word at = 0; at < kCount; at += kLanesOf<D>) {
                hn::Store(
                    hn::IfThenElse(mask_from<D>(chosen >> at), load(kOf<D>, b + at * sizeof(D)),
                                   load(kOf<D>, vs2 + (first + at) * sizeof(D))),
                    kOf<D>, block.elements + at);
            }
        } else {
            // Unrolled first, the loop would not be vectorised.
            NPU_UNROLL(1)
            for (std::size_t i = 0; i < kCount; ++i) {
                const Word result = apply<Operation, Sew, Mode>(
                    kShape.vs2 == Operand::Nothing ? first + i : get<A>(vs2, first + i),
                    kShape.vs1 == Operand::Nothing ? 0 : get<B>(b, i),
                    accumulates(Operation) ? get<D>(vd, first + i) : 0, fixed);
                block.elements[i] = kShape.vd == Operand::Mask ? -result : result;
            }
        }

        if constexpr (kShape.vd == Operand::Mask) {
            Bits result = block.as_bits();
            if (first >= all_active_end) [[unlikely]] {
                const Bits changed = active.from<Bits>(first);
                result = (result & changed) | (get<Bits>(vd, first / kCount) & ~changed);
            }
            put(vd, first / kCount, result);
        } else if (first < all_active_end) [[likely]] {
            block.store_to(vd + first * sizeof(D));
        } else {
            block.merge_into(vd + first * sizeof(D), active.from<Bits>(first));
        }
    }
    return true;
}

template <VectorOperation Operation, int Sew>
bool run_if_rounding_to_even(Context& context, const VectorInstruction& v) {
    return context.frm == kToEven ? run_elements<Operation, Sew>(context, v)
                                  : execute_elements(context, v);
}

// floor() and ceil() come here, with frm changed.
template <VectorOperation Operation, int Sew>
bool run_conversion(Context& context, const VectorInstruction& v) {
    switch (truncates(v.operation) ? kToZero : context.frm) {
    case kToEven: return run_elements<Operation, Sew>(context, v);
    case kToZero: return run_elements<Operation, Sew, kToZero>(context, v);
    case kDown: return run_elements<Operation, Sew, kDown>(context, v);
    case kUp: return run_elements<Operation, Sew, kUp>(context, v);
    default: return execute_elements(context, v);
    }
}

}  // namespace npu::sim::riscv::NPU_TARGET
HWY_AFTER_NAMESPACE();
