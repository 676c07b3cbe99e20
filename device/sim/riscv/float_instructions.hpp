// SPDX-License-Identifier: MIT
// What the instructions of F do, but for its load and its store.
#pragma once

#include <algorithm>

#include "device/sim/riscv/code.hpp"
#include "device/sim/riscv/floats.hpp"

namespace npu::sim::riscv {

// For code that is built for any host, but comes here only on one that has Isa::Narrow.
struct ScalarHostFloats : HostFloats {
    static Word result(float a) {
        if (std::isnan(a)) [[unlikely]] {
            asm volatile("");  // without a branch, the next instruction would wait for this test
            return kCanonicalNan;
        }
        return std::bit_cast<Word>(a);
    }

    static Word add(Word a, Word b) { return result(value(a) + value(b)); }
    static Word subtract(Word a, Word b) { return result(value(a) - value(b)); }
    static Word multiply(Word a, Word b) { return result(value(a) * value(b)); }

    // Numbers are compared as integers, which compilers do without a branch that data decides.
    static Word minimum(Word a, Word b) {
        if (std::isunordered(value(a), value(b))) [[unlikely]] {
            return HostFloats::minimum(a, b);
        }
        return in_order(std::min<std::int32_t>(in_order(a), in_order(b)));
    }

    static Word maximum(Word a, Word b) {
        if (std::isunordered(value(a), value(b))) [[unlikely]] {
            return HostFloats::maximum(a, b);
        }
        return in_order(std::max<std::int32_t>(in_order(a), in_order(b)));
    }

#ifdef __x86_64__
    static Word fused(Word a, Word b, Word c, Negate negate) {
        float sum = value((negate & kAddend) != 0 ? c ^ kSign : c);
        // The compiler would call fmaf().
        asm volatile("vfmadd231ss %2, %1, %0"
                     : "+x"(sum)
                     : "x"(value((negate & kProduct) != 0 ? a ^ kSign : a)), "x"(value(b)));
        return result(sum);
    }
#endif
};

// `operation` is the step's. A caller that passes a constant gets only the code for that.
template <typename Floats>
NPU_SPECIALISED void execute_float(Operation operation, const Step& step, Hart& hart,
                                   Floats& floats) {
    const Word a = hart.f[step.rs1];
    const Word b = hart.f[step.rs2];
    const Word c = hart.f[step.rs3];
    const Word integer = hart.x[step.rs1];
    auto& f = hart.f;
    auto& x = hart.x;
    const unsigned rd = step.rd;
    switch (operation) {
        using enum Operation;
    case Fmadd: f[rd] = floats.fused(a, b, c, kNeither); break;
    case Fmsub: f[rd] = floats.fused(a, b, c, kAddend); break;
    case Fnmsub: f[rd] = floats.fused(a, b, c, kProduct); break;
    case Fnmadd: f[rd] = floats.fused(a, b, c, kBoth); break;
    case Fadd: f[rd] = floats.add(a, b); break;
    case Fsub: f[rd] = floats.subtract(a, b); break;
    case Fmul: f[rd] = floats.multiply(a, b); break;
    case Fdiv: f[rd] = floats.divide(a, b); break;
    case Fsqrt: f[rd] = floats.root(a); break;
    case Fsgnj: f[rd] = with_sign(a, b); break;
    case Fsgnjn: f[rd] = with_sign(a, ~b); break;
    case Fsgnjx: f[rd] = with_sign(a, a ^ b); break;
    case Fmin: f[rd] = floats.minimum(a, b); break;
    case Fmax: f[rd] = floats.maximum(a, b); break;
    case Feq: x[rd] = floats.equal(a, b); break;
    case Flt: x[rd] = floats.less(a, b); break;
    case Fle: x[rd] = floats.at_most(a, b); break;
    case Fclass: x[rd] = classify(a); break;
    case FcvtWS: x[rd] = floats.template to_integer<std::int32_t>(a); break;
    case FcvtWuS: x[rd] = floats.template to_integer<Word>(a); break;
    case FcvtSW: f[rd] = floats.from_integer(static_cast<std::int32_t>(integer)); break;
    case FcvtSWu: f[rd] = floats.from_integer(integer); break;
    case FmvXW: x[rd] = a; break;
    default: f[rd] = integer; break;
    }
}

}  // namespace npu::sim::riscv
