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

// The elements from `begin` to `end`, in blocks of Count.
template <VectorOperation Operation, int Sew, Rounding Mode, Word Count>
HWY_INLINE void run_blocks(Context& context, const VectorInstruction& v, Word begin, Word end) {
    constexpr Shape kShape = shape_of(Operation);
    constexpr bool kMerges = Operation == VectorOperation::Merge;
    using A = Element<width_of(kShape.vs2, Sew)>;
    using B = Element<Sew>;
    using D = Element<width_of(kShape.vd, Sew)>;
    using Bits = BitsFor<Count>;

    const std::byte* mask = context.group(0);
    const std::byte* vs2 = context.group(v.rs2);
    const std::byte* b = context.group(v.rs1) + begin * sizeof(B);
    std::byte* vd = context.group(v.rd);
    const FixedPoint fixed(context.hart.vcsr);

    // A scalar becomes a block that is read again and again, so that one loop serves every form.
    alignas(64) std::byte repeated[Count * sizeof(B)];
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
    const std::size_t all_active_end = masked ? 0 : active.end() / Count * Count;
    for (std::size_t first = begin; first < end; first += Count, b += b_step) {
        Block<D, Count> block;
        if constexpr (kMerges) {
            const auto chosen = get<Bits>(mask, first / Count);
            for (Word at = 0; at < Count; at += kLanesOf<D>) {
                hn::Store(
                    hn::IfThenElse(mask_from<D>(chosen >> at), load(kOf<D>, b + at * sizeof(D)),
                                   load(kOf<D>, vs2 + (first + at) * sizeof(D))),
                    kOf<D>, block.elements + at);
            }
        } else {
            // Unrolled whole before it is vectorised, a short loop would never be.
            NPU_UNROLL(4)
            for (std::size_t i = 0; i < Count; ++i) {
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
                result = (result & changed) | (get<Bits>(vd, first / Count) & ~changed);
            }
            put(vd, first / Count, result);
        } else if (first < all_active_end) [[likely]] {
            block.store_to(vd + first * sizeof(D));
        } else {
            block.merge_into(vd + first * sizeof(D), active.from<Bits>(first));
        }
    }
}

template <VectorOperation Operation, int Sew, Rounding Mode>
HWY_NOINLINE bool run_short_blocks(Context& context, const VectorInstruction& v, Word begin) {
    using A = Element<width_of(shape_of(Operation).vs2, Sew)>;
    constexpr Word kCount = std::max(kBlockOf<A>, kBlockOf<Element<Sew>>);
    run_blocks<Operation, Sew, Mode, kCount>(context, v, begin, context.hart.vl);
    return true;
}

// Words, which most kernels work on, go in long blocks as far as those lie within vl.
template <VectorOperation Operation, int Sew, Rounding Mode = kToEven>
bool run_elements(Context& context, const VectorInstruction& v) {
    Word done = 0;
    if constexpr (Sew == 2) {
        constexpr Word kCount = 4 * kLanesOf<Word>;
        done = context.hart.vl / kCount * kCount;
        run_blocks<Operation, Sew, Mode, kCount>(context, v, 0, done);
    }
    return done == context.hart.vl || run_short_blocks<Operation, Sew, Mode>(context, v, done);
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
