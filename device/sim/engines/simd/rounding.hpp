// SPDX-License-Identifier: MIT
// NPU_ROUND_DOUBLE on a vector.
#pragma once

#include "device/sim/engines/simd/lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {

// Fixed-point scales, a field to a vector.
struct FixedScales {
    // From a table with an entry for each lane.
    explicit FixedScales(const std::byte* table) {
        const Ints low = load(table);
        const Ints high = load(table + kVectorBytes);
        const Ints shifts = hn::ConcatOdd(kOf<std::int32_t>, high, low);
        multiplier = hn::And(hn::ConcatEven(kOf<std::int32_t>, high, low), all(INT32_MAX));
        // A multiplier of zero gives zero with any shifts, so take the cheapest.
        const auto dead = hn::Eq(multiplier, all(0));
        left = hn::IfThenZeroElse(dead, hn::And(shifts, all(31)));
        right = hn::IfThenElse(dead, all(31), hn::And(hn::ShiftRight<8>(shifts), all(31)));
    }

    // No lane shifts left, and all shift right.
    bool only_shrink() const {
        return hn::AllTrue(kOf<std::int32_t>, hn::And(hn::Eq(left, all(0)), hn::Gt(right, all(0))));
    }

    Ints multiplier;
    Ints left;
    Ints right;
};

using Wides = hn::Vec<hn::ScalableTag<std::int64_t>>;

// x86 has an instruction that does this while it loads, which compilers do not choose.
HWY_INLINE Ints odd_lanes(const Ints& x) {
#if HWY_ARCH_X86
    Ints odd;
    asm("vmovshdup %1, %0" : "=v"(odd.raw) : "vm"(x.raw));
    return odd;
#else
    return hn::DupOdd(x);
#endif
}

// The upper halves of the products of the even lanes and of the odd ones, back in their lanes.
HWY_INLINE Ints high_words(Wides even, Wides odd) {
    return hn::OddEven(as<std::int32_t>(odd), hn::DupOdd(as<std::int32_t>(even)));
}

struct Unscaled {
    Ints operator()(Ints x) const { return x; }
};

// For any scales.
class RoundTwice {
public:
    explicit RoundTwice(const FixedScales& scales)
        : scales_(scales),
          odd_multiplier_(hn::DupOdd(scales.multiplier)),
          half_(as<std::int32_t>(
              hn::ShiftRight<1>(hn::Shl(all(1U), as<std::uint32_t>(scales.right))))) {}

    Ints operator()(Ints x) const {
        const Wides nudge = all<std::int64_t>(1 << 30);
        x = hn::Shl(x, scales_.left);
        const Wides even = hn::Add(hn::MulEven(x, scales_.multiplier), nudge);
        const Wides odd = hn::Add(hn::MulEven(hn::DupOdd(x), odd_multiplier_), nudge);
        const Ints product =
            hn::OddEven(as<std::int32_t>(hn::Add(odd, odd)),
                        as<std::int32_t>(hn::ShiftRight<31>(as<std::uint64_t>(even))));
        const auto magnitude = hn::Shr(as<std::uint32_t>(hn::Add(hn::Abs(product), half_)),
                                       as<std::uint32_t>(scales_.right));
        return hn::IfNegativeThenNegOrUndefIfZero(product, as<std::int32_t>(magnitude));
    }

private:
    FixedScales scales_;
    Ints odd_multiplier_;
    Ints half_;
};

// For scales that only shrink. Both roundings add their halves to the product at once, and the
// second's tie goes away from zero if a negative product gives up one of that rounding's units.
// `Rectified` leaves that out, for a clamp that makes the same of every negative result.
template <bool Rectified>
class Shrink {
public:
    explicit Shrink(const FixedScales& scales)
        : even_multiplier_(scales.multiplier),
          odd_multiplier_(hn::DupOdd(scales.multiplier)),
          even_halves_(halves(scales.right)),
          odd_halves_(halves(hn::DupOdd(scales.right))),
          shift_(hn::Sub(scales.right, all(1))) {}

    HWY_INLINE Ints operator()(const Ints& x) const {
        return hn::Shr(high_words(product(x, even_multiplier_, even_halves_),
                                  product(odd_lanes(x), odd_multiplier_, odd_halves_)),
                       shift_);
    }

private:
    static Wides halves(Ints right) {
        const Wides half = all<std::int64_t>(1 << 30);
        return hn::Add(half,
                       hn::Shl(half, hn::And(as<std::int64_t>(right), all<std::int64_t>(31))));
    }

    static Wides product(Ints x, Ints multiplier, Wides addend) {
        if constexpr (!Rectified) {
            addend = hn::Sub(addend, hn::And(as<std::int64_t>(x), all(std::int64_t{1} << 31)));
        }
        return hn::Add(hn::MulEven(x, multiplier), addend);
    }

    Ints even_multiplier_;
    Ints odd_multiplier_;
    Wides even_halves_;
    Wides odd_halves_;
    Ints shift_;
};

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
