// SPDX-License-Identifier: MIT
// Each operation is done in double precision, and its result rounded again with integers.
//
// The first rounding does no harm. A product is exact. A quotient or a root that is not a float, or
// midway between two, is too far from those to be rounded to one. A sum is rounded to odd.
#include "device/sim/riscv/floats.hpp"

#include <algorithm>

namespace npu::sim::riscv {
namespace {

enum Flag : Word { kInexact = 1, kUnderflow = 2, kOverflow = 4, kDivideByZero = 8, kInvalid = 16 };

constexpr Word kHiddenBit = 1U << 23;
constexpr Word kQuietBit = 1U << 22;
constexpr int kBias = 127;

bool is_negative(Word a) {
    return (a & kSign) != 0;
}

bool is_zero(Word a) {
    return (a & ~kSign) == 0;
}

bool is_infinite(Word a) {
    return (a & ~kSign) == kInfinity;
}

bool is_nan(Word a) {
    return (a & ~kSign) > kInfinity;
}

Word invalid_if(bool condition) {
    return condition ? Word{kInvalid} : 0;
}

Word signal_of(Word a) {
    return invalid_if(is_nan(a) && (a & kQuietBit) == 0);
}

double widen(Word a) {
    return std::bit_cast<float>(a);
}

struct Rounded {
    std::uint64_t magnitude;
    bool inexact;
};

// Drops at least one bit of a magnitude that is below 2^62.
Rounded drop_bits(std::uint64_t magnitude, int count, bool negative, Rounding rounding) {
    count = std::min(count, 63);
    const std::uint64_t kept = magnitude >> count;
    const std::uint64_t rest = magnitude - (kept << count);
    const std::uint64_t half = std::uint64_t{1} << (count - 1);
    // Added to the rest, this carries if the magnitude goes up. No branch depends on the data.
    const std::uint64_t push = rounding == kToEven                    ? half - 1 + kept % 2
                               : rounding == kToAway                  ? half
                               : rounding == (negative ? kDown : kUp) ? 2 * half - 1
                                                                      : 0;
    return {kept + ((rest + push) >> count), rest != 0};
}

Word overflow(ExactFloats& floats, Word sign) {
    floats.flags |= kOverflow | kInexact;
    const bool inwards = floats.rounding == kToZero || floats.rounding == (sign != 0 ? kUp : kDown);
    return sign | (inwards ? kInfinity - 1 : kInfinity);
}

// The result of an operation on a, b and c.
Word narrow(ExactFloats& floats, double value, Word a = 0, Word b = 0, Word c = 0) {
    if (std::isnan(value)) {
        floats.flags |= signal_of(a) | signal_of(b) | signal_of(c) |
                        invalid_if(!is_nan(a) && !is_nan(b) && !is_nan(c));
        return kCanonicalNan;
    }
    const bool negative = std::signbit(value);
    const Word sign = negative ? kSign : 0;
    if (value == 0 || std::isinf(value)) {
        return sign | (value == 0 ? 0 : kInfinity);
    }

    constexpr std::uint64_t kOne = std::uint64_t{1} << 52;
    constexpr int kSpareBits = 52 - 23;
    const auto pattern = std::bit_cast<std::uint64_t>(std::abs(value));
    const int exponent = static_cast<int>(pattern / kOne) - 1023 + kBias;
    const auto without = [&](int count) {
        return drop_bits(kOne + pattern % kOne, count, negative, floats.rounding);
    };
    const Rounded rounded = without(kSpareBits + std::max(1 - exponent, 0));
    // The hidden bit, and any carry, add to the exponent.
    const std::uint64_t magnitude =
        std::uint64_t{kHiddenBit} * std::max(exponent - 1, 0) + rounded.magnitude;
    if (magnitude >= kInfinity) {
        return overflow(floats, sign);
    }
    if (rounded.inexact) {
        // RISC-V judges this after rounding as if the exponent had no bounds.
        const bool tiny =
            exponent < 0 || (exponent == 0 && without(kSpareBits).magnitude < 2 * kHiddenBit);
        floats.flags |= tiny ? kInexact | kUnderflow : kInexact;
    }
    return sign | magnitude;
}

double sum_rounded_to_odd(double a, double b, Rounding rounding) {
    const double sum = a + b;
    if (sum == 0) {
        return rounding == kDown ? -(-a - b) : sum;
    }
    const double from_b = sum - a;
    const double error = (a - (sum - from_b)) + (b - from_b);
    if (!std::isfinite(sum) || error == 0) {
        return sum;
    }
    const bool too_large = std::signbit(error) != std::signbit(sum);
    return std::bit_cast<double>((std::bit_cast<std::uint64_t>(sum) - (too_large ? 1 : 0)) | 1);
}

// A finite number other than zero. The exponent of a subnormal one is 0 or below.
struct Normalised {
    int exponent;
    Word fraction;

    explicit Normalised(Word a) : exponent(bits(a, 30, 23)), fraction(a % kHiddenBit) {
        if (exponent == 0) {
            exponent = std::countl_zero(kQuietBit) - std::countl_zero(fraction);
            fraction = (fraction << (1 - exponent)) % kHiddenBit;
        }
    }
};

// The estimates are the true results for the middle of each interval, from 1 to 2, to seven bits.
Word seven_bits(double estimate) {
    return static_cast<Word>(std::lround((estimate - 1) * 128)) << 16;
}

}  // namespace

Word ExactFloats::add(Word a, Word b) {
    return narrow(*this, sum_rounded_to_odd(widen(a), widen(b), rounding), a, b);
}

Word ExactFloats::multiply(Word a, Word b) {
    return narrow(*this, widen(a) * widen(b), a, b);
}

Word ExactFloats::divide(Word a, Word b) {
    if (is_zero(b) && !is_zero(a) && !is_infinite(a) && !is_nan(a)) {
        flags |= kDivideByZero;
    }
    return narrow(*this, widen(a) / widen(b), a, b);
}

Word ExactFloats::root(Word a) {
    return narrow(*this, std::sqrt(widen(a)), a);
}

Word ExactFloats::fused(Word a, Word b, Word c, Negate negate) {
    // Even if the addend is a quiet NaN.
    flags |= invalid_if((is_zero(a) && is_infinite(b)) || (is_infinite(a) && is_zero(b)));
    const double product = widen((negate & kProduct) != 0 ? a ^ kSign : a) * widen(b);
    const double addend = widen((negate & kAddend) != 0 ? c ^ kSign : c);
    return narrow(*this, sum_rounded_to_odd(product, addend, rounding), a, b, c);
}

bool ExactFloats::equal(Word a, Word b) {
    flags |= signal_of(a) | signal_of(b);
    return HostFloats::equal(a, b);
}

bool ExactFloats::less(Word a, Word b) {
    flags |= invalid_if(is_nan(a) || is_nan(b));
    return HostFloats::less(a, b);
}

bool ExactFloats::at_most(Word a, Word b) {
    flags |= invalid_if(is_nan(a) || is_nan(b));
    return HostFloats::at_most(a, b);
}

Word ExactFloats::minimum(Word a, Word b) {
    flags |= signal_of(a) | signal_of(b);
    return HostFloats::minimum(a, b);
}

Word ExactFloats::maximum(Word a, Word b) {
    flags |= signal_of(a) | signal_of(b);
    return HostFloats::maximum(a, b);
}

Word ExactFloats::from_integer(std::int64_t a) {
    return narrow(*this, static_cast<double>(a));
}

Word ExactFloats::to_integer(Word a, std::int64_t least, std::int64_t most) {
    const bool negative = is_negative(a) && !is_nan(a);
    const int exponent = bits(a, 30, 23);
    // With ten more bits, every number that might fit has some to drop.
    const int fraction_bits = kBias + 23 + 10 - exponent;
    if (fraction_bits > 0) {
        const std::uint64_t significand = a % kHiddenBit + (exponent != 0 ? kHiddenBit : 0);
        const Rounded rounded = drop_bits(significand << 10, fraction_bits, negative, rounding);
        const std::int64_t whole =
            static_cast<std::int64_t>(rounded.magnitude) * (negative ? -1 : 1);
        if (whole >= least && whole <= most) {
            flags |= rounded.inexact ? Word{kInexact} : 0;
            return whole;
        }
    }
    flags |= kInvalid;
    return negative ? least : most;
}

Word ExactFloats::estimate_reciprocal(Word a) {
    if (is_zero(a) || is_infinite(a) || is_nan(a)) {
        return divide(std::bit_cast<Word>(1.0F), a);
    }
    const Normalised input(a);
    const int exponent = 2 * kBias - 1 - input.exponent;
    if (exponent > 2 * kBias) {
        return overflow(*this, a & kSign);
    }
    const Word fraction = seven_bits(2 / (1 + (bits(input.fraction, 22, 16) + 0.5) / 128));
    return with_sign(
        exponent > 0 ? exponent * kHiddenBit + fraction : (kHiddenBit + fraction) >> (1 - exponent),
        a);
}

Word ExactFloats::estimate_reciprocal_root(Word a) {
    if (is_zero(a) || is_infinite(a) || is_nan(a) || is_negative(a)) {
        return estimate_reciprocal(root(a));
    }
    const Normalised input(a);
    const double middle = 1 + (bits(input.fraction, 22, 17) + 0.5) / 64;
    return (3 * kBias - 1 - input.exponent) / 2 * kHiddenBit +
           seven_bits(2 / std::sqrt(input.exponent % 2 != 0 ? middle : 2 * middle));
}

Word classify(Word a) {
    if (is_nan(a)) {
        return (a & kQuietBit) != 0 ? 1U << 9 : 1U << 8;
    }
    const int size = is_zero(a) ? 0 : (a & ~kSign) < kHiddenBit ? 1 : is_infinite(a) ? 3 : 2;
    return 1U << (is_negative(a) ? 3 - size : 4 + size);
}

}  // namespace npu::sim::riscv
