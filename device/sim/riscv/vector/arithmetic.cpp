// SPDX-License-Identifier: MIT
// The exact path of element-wise operations and reductions.
#include "device/sim/riscv/vector/elements.hpp"
#include "device/sim/riscv/vector/handlers.hpp"
#include "device/sim/riscv/vector/registers.hpp"

namespace npu::sim::riscv {
namespace {

using enum VectorOperation;

// Applies operations with the hart's rounding modes, and gathers their flags.
class Arithmetic {
public:
    Arithmetic(Context& context, Rounding rounding)
        : context_(context), fixed_(context.hart.vcsr), floats_{rounding} {}

    Word apply(VectorOperation operation, Word a, Word b, Word d = 0) {
        switch (operation) {
        case Fclass: return classify(a);
        case Frec7: return floats_.estimate_reciprocal(a);
        case Frsqrt7: return floats_.estimate_reciprocal_root(a);
        default: break;
        }
        if (operation >= Fadd) {
            return float_element(operation, a, b, d, floats_);
        }
        return with_type(context_.sew, [&](auto type) {
            return integer_element<decltype(type)>(operation, a, b, d, fixed_);
        });
    }

    void accrue() {
        context_.accrue(floats_);
        context_.hart.vcsr |= context_.keeps_flags ? fixed_.vxsat() : 0;
    }

private:
    Context& context_;
    FixedPoint fixed_;
    ExactFloats floats_;
};

Word unordered_sum(const Context& context, const VectorInstruction& v, Arithmetic& arithmetic) {
    const Active active(context, v.masked);
    std::array<Word, kPartialSums> sums{};
    sums.fill(context.frm == kDown ? 0 : kSign);  // the zero that changes no sum
    for (Word i = 0; i < active.end(); ++i) {
        if (active.has(i)) {
            Word& sum = sums[i % kPartialSums];
            sum = arithmetic.apply(Fadd, sum, get<Word>(context.group(v.rs2), i));
        }
    }
    for (Word half = kPartialSums / 2; half != 0; half /= 2) {
        for (Word i = 0; i < half; ++i) {
            sums[i] = arithmetic.apply(Fadd, sums[i], sums[half + i]);
        }
    }
    return sums[0];
}

}  // namespace

bool execute_elements(Context& context, const VectorInstruction& v) {
    const Shape shape = v.shape;
    const int sew = context.sew;
    const int a_width = width_of(shape.vs2, sew);
    const int d_width = width_of(shape.vd, sew);
    const bool mask_is_data = (shape.rules & kMaskIsData) != 0;
    const bool b_is_vector =
        v.source == VectorInstruction::Source::Vector && shape.vs1 != Operand::Nothing;
    const Word scalar = bits(context.scalar(v), (8 << sew) - 1, 0);
    std::byte* vd = context.group(v.rd);

    Arithmetic arithmetic(context, truncates(v.operation) ? kToZero : context.frm);
    const Active active(context, v.masked && !mask_is_data);
    for (Word i = 0; i < active.end(); ++i) {
        if (!active.has(i)) {
            continue;
        }
        const Word a =
            shape.vs2 == Operand::Nothing ? i : get_element(context.group(v.rs2), a_width, i);
        const Word b = b_is_vector ? get_element(context.group(v.rs1), sew, i) : scalar;
        const Word d = mask_is_data                ? v.masked && get_bit(context.group(0), i)
                       : shape.vd == Operand::Mask ? 0
                                                   : get_element(vd, d_width, i);
        const Word result = arithmetic.apply(v.operation, a, b, d);
        if (shape.vd == Operand::Mask) {
            put_bit(vd, i, result != 0);
        } else {
            put_element(vd, d_width, i, result);
        }
    }
    arithmetic.accrue();
    return true;
}

bool execute_reduction(Context& context, const VectorInstruction& v) {
    const Active active(context, v.masked);
    if (active.end() == 0) {
        return true;
    }
    const int width = (v.shape.rules & kDoubleResult) != 0 ? context.sew + 1 : context.sew;
    Arithmetic arithmetic(context, context.frm);
    Word result = get_element(context.group(v.rs1), width, 0);
    if (v.operation == Fredusum) {
        result = arithmetic.apply(Fadd, result, unordered_sum(context, v, arithmetic));
    } else {
        const VectorOperation step = step_of(v.operation);
        for (Word i = 0; i < active.end(); ++i) {
            if (active.has(i)) {
                result = arithmetic.apply(step, result,
                                          get_element(context.group(v.rs2), context.sew, i));
            }
        }
    }
    put_element(context.group(v.rd), width, 0, result);
    arithmetic.accrue();
    return true;
}

}  // namespace npu::sim::riscv
