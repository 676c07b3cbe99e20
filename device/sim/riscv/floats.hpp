// SPDX-License-Identifier: MIT
// Single-precision arithmetic as RISC-V defines it, on the bits of the values.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "device/sim/riscv/encoding.hpp"

namespace npu::sim::riscv {

// The values of frm, and of an instruction's rm.
enum Rounding : std::uint8_t { kToEven, kToZero, kDown, kUp, kToAway, kDynamic = 7 };

inline constexpr Word kSign = 0x80000000;
inline constexpr Word kInfinity = 0x7f800000;
inline constexpr Word kCanonicalNan = 0x7fc00000;

// Which terms of a * b + c change their signs.
enum Negate : unsigned { kNeither, kAddend, kProduct, kBoth };

// From a number's bits to a signed integer that compares as it does, with -0 below +0, and back.
constexpr Word in_order(Word a) {
    return a ^ static_cast<Word>(static_cast<std::int32_t>(a) >> 31) >> 1;
}

// The host's own arithmetic, in a form that compilers vectorise. It keeps no flags. It rounds to
// even, except that to_integer() follows `rounding`, which is not kToAway.
struct HostFloats {
    Rounding rounding = kToEven;

    static float value(Word a) { return std::bit_cast<float>(a); }
    static Word result(float a) { return std::isnan(a) ? kCanonicalNan : std::bit_cast<Word>(a); }

    static Word add(Word a, Word b) { return result(value(a) + value(b)); }
    static Word subtract(Word a, Word b) { return result(value(a) - value(b)); }
    static Word multiply(Word a, Word b) { return result(value(a) * value(b)); }
    static Word divide(Word a, Word b) { return result(value(a) / value(b)); }
    static Word root(Word a) { return result(__builtin_sqrtf(value(a))); }

    static Word fused(Word a, Word b, Word c, Negate negate) {
        return result(__builtin_fmaf((negate & kProduct) != 0 ? -value(a) : value(a), value(b),
                                     (negate & kAddend) != 0 ? -value(c) : value(c)));
    }

    static bool equal(Word a, Word b) { return value(a) == value(b); }
    static bool less(Word a, Word b) { return value(a) < value(b); }
    static bool at_most(Word a, Word b) { return value(a) <= value(b); }

    // A number beats a NaN, and -0 is below +0.
    static Word minimum(Word a, Word b) {
        const Word least = less(a, b) ? a : b;
        return result(value(std::isnan(value(b)) ? a : equal(a, b) ? a | b : least));
    }

    static Word maximum(Word a, Word b) {
        const Word most = less(b, a) ? a : b;
        return result(value(std::isnan(value(b)) ? a : equal(a, b) ? a & b : most));
    }

    template <typename Integer>
    static Word from_integer(Integer a) {
        return std::bit_cast<Word>(static_cast<float>(a));
    }

    template <typename Integer>
    [[gnu::always_inline]] Word to_integer(Word a) const {
        using Limits = std::numeric_limits<Integer>;
        using Converted = std::conditional_t<sizeof(Integer) == 4, Integer, std::int32_t>;
        constexpr auto kLeast = static_cast<float>(Limits::min());
        constexpr auto kBeyond = static_cast<float>(Limits::max() + 1.0);
        const float whole = rounding == kToEven ? __builtin_rintf(value(a))
                            : rounding == kDown ? __builtin_floorf(value(a))
                            : rounding == kUp   ? __builtin_ceilf(value(a))
                                                : value(a);
        const bool fits = whole < kBeyond;
        const float raised = whole > kLeast ? whole : kLeast;
        const auto converted = static_cast<Converted>(fits ? raised : 0);
        return fits ? converted : Limits::max();
    }
};

// The specification: every rounding mode, and every flag. No result depends on the host's flags.
struct ExactFloats {
    Rounding rounding;
    Word flags = 0;  // as in fflags

    Word add(Word a, Word b);
    Word subtract(Word a, Word b) { return add(a, b ^ kSign); }
    Word multiply(Word a, Word b);
    Word divide(Word a, Word b);
    Word root(Word a);
    Word fused(Word a, Word b, Word c, Negate negate);

    bool equal(Word a, Word b);
    bool less(Word a, Word b);
    bool at_most(Word a, Word b);
    Word minimum(Word a, Word b);
    Word maximum(Word a, Word b);

    Word from_integer(std::int64_t a);
    Word to_integer(Word a, std::int64_t least, std::int64_t most);

    template <typename Integer>
    Word to_integer(Word a) {
        using Limits = std::numeric_limits<Integer>;
        return to_integer(a, Limits::min(), Limits::max());
    }

    // To seven bits.
    Word estimate_reciprocal(Word a);
    Word estimate_reciprocal_root(Word a);
};

// The one bit that fclass gives.
Word classify(Word a);

constexpr Word with_sign(Word magnitude, Word sign) {
    return (magnitude & ~kSign) | (sign & kSign);
}

}  // namespace npu::sim::riscv
