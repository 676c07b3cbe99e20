// SPDX-License-Identifier: MIT
// Reductions, all in the order of vfredusum, which suits the others too.
#pragma once

#include "device/sim/riscv/simd/arithmetic.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::riscv::NPU_TARGET {

// Elements become partial results, which are joined in pairs until one is left.
template <VectorOperation Step, int Sew>
struct Reducer {
    static constexpr bool kWidens =
        Step == VectorOperation::WadduW || Step == VectorOperation::WaddW;
    static constexpr bool kSelects = Step == VectorOperation::Fmin || Step == VectorOperation::Fmax;
    static constexpr VectorOperation kJoin = kWidens    ? VectorOperation::Add
                                             : kSelects ? VectorOperation::Max
                                                        : Step;
    static constexpr int kWidth = kWidens ? Sew + 1 : Sew;

    // An integer that is greater for the float that is to be selected. Integers compare faster.
    static HWY_INLINE Word rank(Word a) {
        return Step == VectorOperation::Fmin ? ~in_order(a) : in_order(a);
    }

    // The lowest rank, which is that of every NaN, gives one.
    static HWY_INLINE Word unrank(Word a) {
        return in_order(Step == VectorOperation::Fmin ? ~a : a);
    }

    static HWY_INLINE Word partial(Word element) {
        if constexpr (kSelects) {
            return std::isnan(HostFloats::value(element)) ? kSign : rank(element);
        } else {
            return kWidens ? apply<Step, Sew>(0, element, 0, FixedPoint(0)) : element;
        }
    }

    static HWY_INLINE Word join(Word a, Word b) {
        return apply<kJoin, kWidth>(a, b, 0, FixedPoint(0));
    }

    // What changes no result. With most operations, an element may count any number of times.
    static HWY_INLINE Word neutral(Word element) {
        using enum VectorOperation;
        return kJoin == Fadd ? kSign : kJoin == Add || kJoin == Xor ? 0 : partial(element);
    }

    static HWY_INLINE Word finish(Word scalar, Word total) {
        return kSelects ? apply<Step, Sew>(scalar, unrank(total), 0, FixedPoint(0))
                        : join(scalar, total);
    }
};

template <VectorOperation Reduction, int Sew>
bool run_reduction(Context& context, const VectorInstruction& v) {
    using R = Reducer<step_of(Reduction), Sew>;
    using T = Element<Sew>;
    using Result = Element<R::kWidth>;

    const Word vl = context.hart.vl;
    if (v.masked || vl == 0 || (Reduction == VectorOperation::Fredusum && context.frm != kToEven)) {
        return execute_reduction(context, v);
    }
    const std::byte* vs2 = context.group(v.rs2);
    const Result neutral = R::neutral(get<T>(vs2));
    alignas(64) Result partials[kPartialSums];
    std::fill_n(partials, kPartialSums, neutral);
    for (std::size_t first = 0; first < vl; first += kPartialSums) {
        const auto left = static_cast<Result>(std::min<Word>(vl - first, kPartialSums));
        NPU_UNROLL(1)
        for (Result i = 0; i < kPartialSums; ++i) {
            const Result partial = R::partial(get<T>(vs2, first + i));
            partials[i] = R::join(partials[i], i < left ? partial : neutral);
        }
    }
    NPU_UNROLL(5)
    for (Word half = kPartialSums / 2; half != 0; half /= 2) {
        NPU_UNROLL(1)
        for (Word i = 0; i < half; ++i) {
            partials[i] = R::join(partials[i], partials[half + i]);
        }
    }
    put<Result>(context.group(v.rd), 0, R::finish(get<Result>(context.group(v.rs1)), partials[0]));
    return true;
}

}  // namespace npu::sim::riscv::NPU_TARGET
HWY_AFTER_NAMESPACE();
