// SPDX-License-Identifier: MIT
// What each arithmetic operation does to one element. Both paths are made from these definitions.
//
// `a` is from vs2, `b` from vs1 or the scalar, and `d` is the destination's old value, or the bit
// of v0 where that is data. Each is extended with zeros. Only the destination's width of a result
// counts.
#pragma once

#include <algorithm>
#include <limits>
#include <type_traits>

#include "device/sim/riscv/floats.hpp"
#include "device/sim/riscv/vector/operations.hpp"

namespace npu::sim::riscv {

// Rounding by vxrm, and saturation. It has no branches, so that loops over it are vectorised.
class FixedPoint {
public:
    explicit FixedPoint(Word vcsr)
        : up_(bits(vcsr, 2, 1) == 0), even_(bits(vcsr, 2, 1) == 1), odd_(bits(vcsr, 2, 1) == 3) {}

    // The bits that were shifted out of `kept` are at the top of `dropped`.
    template <typename V>
    [[gnu::always_inline]] V round(V kept, Word dropped) const {
        const Word half = dropped >> 31;
        const Word beyond = (dropped << 1) != 0 ? 1 : 0;
        const auto last = static_cast<Word>(kept);
        return kept + static_cast<V>((half & (up_ | (even_ & (beyond | last)))) |
                                     (odd_ & ~last & (half | beyond)));
    }

    // By fewer than 32 bits.
    template <typename V>
    [[gnu::always_inline]] V shift(V value, Word count) const {
        return round<V>(value >> count, static_cast<Word>(value) << (31 - count) << 1);
    }

    template <typename Narrow, typename V>
    [[gnu::always_inline]] Word saturate(V value) {
        constexpr V kLeast = std::numeric_limits<Narrow>::min();  // NOLINT(*-signed-char-misuse)
        constexpr V kMost = std::numeric_limits<Narrow>::max();
        const V raised = value > kLeast ? value : kLeast;
        const V result = raised < kMost ? raised : kMost;
        saturated_ |= result != value ? 1 : 0;
        return result;
    }

    // Without a wider sum. Every loop that clang vectorises has one of these.
    template <typename T>
    [[gnu::always_inline]] Word add_unsigned(T a, T b) {
        const T room = ~a;
        saturated_ |= b > room ? 1 : 0;
        return a + std::min(b, room);
    }

    Word vxsat() const { return saturated_; }

private:
    Word up_;
    Word even_;
    Word odd_;
    Word saturated_ = 0;
};

// T is the unsigned type of SEW bits.
template <typename T>
NPU_SPECIALISED Word integer_element(VectorOperation operation, Word a, Word b, Word d,
                                     FixedPoint& fixed) {
    using Signed = std::make_signed_t<T>;
    // These hold any sum or product.
    using Wide = std::conditional_t<sizeof(T) == 4, std::int64_t, std::int32_t>;
    using UnsignedWide = std::make_unsigned_t<Wide>;
    constexpr Word kBits = 8 * sizeof(T);

    const std::int32_t sa = static_cast<Signed>(a);  // NOLINT(bugprone-signed-char-misuse)
    const std::int32_t sb = static_cast<Signed>(b);  // NOLINT(bugprone-signed-char-misuse)
    const Wide ua = a;
    const Wide ub = b;
    const std::int32_t double_a =
        kBits == 8 ? static_cast<std::int16_t>(a) : static_cast<std::int32_t>(a);
    const Word count = b % kBits;
    const Word double_count = b % std::min(2 * kBits, 32U);

    switch (operation) {
        using enum VectorOperation;
    case Add:
    case Waddu:
    case WadduW: return a + b;
    case Sub:
    case Wsubu:
    case WsubuW: return a - b;
    case Rsub: return b - a;
    case Minu: return a < b ? a : b;
    case Min: return sa < sb ? sa : sb;
    case Maxu: return a > b ? a : b;
    case Max: return sa > sb ? sa : sb;
    case And: return a & b;
    case Or: return a | b;
    case Xor: return a ^ b;
    case Sll: return a << count;
    case Srl: return a >> count;
    case Sra: return sa >> count;
    case Move: return b;
    case Merge: return d != 0 ? b : a;

    case Seq: return a == b;
    case Sne: return a != b;
    case Sltu: return a < b;
    case Slt: return sa < sb;
    case Sleu: return a <= b;
    case Sle: return sa <= sb;
    case Sgtu: return a > b;
    case Sgt: return sa > sb;

    case Mul:
    case Wmulu: return a * b;
    case Mulh: return Wide{sa} * sb >> kBits;
    case Mulhu: return UnsignedWide{a} * b >> kBits;
    case Mulhsu: return sa * ub >> kBits;
    case Macc:
    case Wmaccu: return d + a * b;
    case Nmsac: return d - a * b;
    case Madd: return a + d * b;
    case Nmsub: return a - d * b;

    case Saddu: return fixed.add_unsigned<T>(a, b);
    case Sadd: return fixed.saturate<Signed>(Wide{sa} + sb);
    case Ssubu: return fixed.saturate<T>(ua - ub);
    case Ssub: return fixed.saturate<Signed>(Wide{sa} - sb);
    // These halve without a wider sum, which gcc 12 vectorises wrongly for arm64.
    case Aaddu: return fixed.round(((a ^ b) >> 1) + (a & b), (a ^ b) << 31);
    case Aadd: return fixed.round(((sa ^ sb) >> 1) + static_cast<Word>(sa & sb), (a ^ b) << 31);
    case Asubu: return fixed.round(((a ^ b) >> 1) - (~a & b), (a ^ b) << 31);
    case Asub: return fixed.round(((sa ^ sb) >> 1) - static_cast<Word>(~sa & sb), (a ^ b) << 31);
    case Smul: return fixed.saturate<Signed>(fixed.shift(Wide{sa} * sb, kBits - 1));
    case Ssrl: return fixed.shift(a, count);
    case Ssra: return fixed.shift(sa, count);

    case Wadd: return Wide{sa} + sb;
    case Wsub: return Wide{sa} - sb;
    case WaddW: return a + sb;
    case WsubW: return a - sb;
    case Wmulsu: return sa * b;
    case Wmul: return Wide{sa} * sb;
    case Wmacc: return d + static_cast<Word>(Wide{sa} * sb);
    case Wmaccus: return d + sa * b;
    case Wmaccsu: return d + a * sb;

    case Nsrl: return a >> double_count;
    case Nsra: return double_a >> double_count;
    case Nclipu: return fixed.saturate<T>(fixed.shift(a, double_count));
    case Nclip: return fixed.saturate<Signed>(fixed.shift(double_a, double_count));
    case Sext2: return kBits == 16 ? static_cast<std::int8_t>(a) : static_cast<std::int16_t>(a);
    case Sext4: return static_cast<std::int8_t>(a);

    case Adc: return a + b + d;
    case Sbc: return a - b - d;
    case Madc: return (UnsignedWide{a} + b + d) >> kBits;
    case Msbc: return a < UnsignedWide{b} + d;
    case Divu: return b == 0 ? ~Word{0} : a / b;
    case Div: return b == 0 ? -1 : Wide{sa} / sb;
    case Remu: return b == 0 ? a : a % b;
    case Rem: return b == 0 ? sa : Wide{sa} % sb;

    default: return a;  // vzext, and vid, whose `a` is the element's index
    }
}

// All but vfclass and the estimates. For a conversion with "rtz" in its name, `floats` rounds so.
template <typename Floats>
NPU_SPECIALISED Word float_element(VectorOperation operation, Word a, Word b, Word d,
                                   Floats& floats) {
    switch (operation) {
        using enum VectorOperation;
    case Fadd: return floats.add(a, b);
    case Fsub: return floats.subtract(a, b);
    case Frsub: return floats.subtract(b, a);
    case Fmul: return floats.multiply(a, b);
    case Fdiv: return floats.divide(a, b);
    case Frdiv: return floats.divide(b, a);
    case Fsqrt: return floats.root(a);

    case Fmacc: return floats.fused(a, b, d, kNeither);
    case Fnmacc: return floats.fused(a, b, d, kBoth);
    case Fmsac: return floats.fused(a, b, d, kAddend);
    case Fnmsac: return floats.fused(a, b, d, kProduct);
    case Fmadd: return floats.fused(d, b, a, kNeither);
    case Fnmadd: return floats.fused(d, b, a, kBoth);
    case Fmsub: return floats.fused(d, b, a, kAddend);
    case Fnmsub: return floats.fused(d, b, a, kProduct);

    case FcvtFXu: return floats.from_integer(a);
    case FcvtFX: return floats.from_integer(static_cast<std::int32_t>(a));
    case FwcvtFXu: return floats.from_integer(static_cast<std::uint16_t>(a));
    case FwcvtFX: return floats.from_integer(static_cast<std::int16_t>(a));
    case FcvtXuF:
    case FcvtRtzXuF: return floats.template to_integer<Word>(a);
    case FcvtXF:
    case FcvtRtzXF: return floats.template to_integer<std::int32_t>(a);
    case FncvtXuF:
    case FncvtRtzXuF: return floats.template to_integer<std::uint16_t>(a);
    case FncvtXF:
    case FncvtRtzXF: return floats.template to_integer<std::int16_t>(a);

    case Fmin: return floats.minimum(a, b);
    case Fmax: return floats.maximum(a, b);
    case Fsgnj: return with_sign(a, b);
    case Fsgnjn: return with_sign(a, ~b);
    case Fsgnjx: return with_sign(a, a ^ b);
    case Feq: return floats.equal(a, b);
    case Fne: return !floats.equal(a, b);
    case Flt: return floats.less(a, b);
    case Fle: return floats.at_most(a, b);
    case Fgt: return floats.less(b, a);
    default: return floats.at_most(b, a);
    }
}

constexpr bool accumulates(VectorOperation operation) {
    using enum VectorOperation;
    return (operation >= Macc && operation <= Nmsub) ||
           (operation >= Wmaccu && operation <= Wmaccsu) ||
           (operation >= Fmacc && operation <= Fnmsub);
}

constexpr bool truncates(VectorOperation operation) {
    return operation >= VectorOperation::FcvtRtzXuF && operation <= VectorOperation::FncvtRtzXF;
}

// The operation by which a reduction takes in an element as `b`.
constexpr VectorOperation step_of(VectorOperation reduction) {
    switch (reduction) {
        using enum VectorOperation;
    case Redsum: return Add;
    case Redand: return And;
    case Redor: return Or;
    case Redxor: return Xor;
    case Redminu: return Minu;
    case Redmin: return Min;
    case Redmaxu: return Maxu;
    case Redmax: return Max;
    case Wredsumu: return WadduW;
    case Wredsum: return WaddW;
    case Fredmin: return Fmin;
    case Fredmax: return Fmax;
    default: return Fadd;
    }
}

// RISC-V leaves the order of vfredusum to the core. This one adds element i to sum i %
// kPartialSums, then the upper half of the sums to the lower until one is left, and the scalar
// last.
inline constexpr Word kPartialSums = 32;

}  // namespace npu::sim::riscv
