// SPDX-License-Identifier: MIT
#include "formats.h"

// That of the last bit of a subnormal number.
static int lowest_exponent(struct format format) {
    return 2 - (1 << (format.exponent_bits - 1)) - format.fraction_bits;
}

struct number __npu_unpack(struct format format, uint64_t bits) {
    const uint64_t one = 1ull << format.fraction_bits;
    const uint64_t fraction = bits & (one - 1);
    const int all_set = (1 << format.exponent_bits) - 1;
    const int above = bits >> format.fraction_bits;
    const int field = above & all_set;
    const bool negative = above > all_set;
    if (field == all_set) {
        return (struct number){fraction == 0 ? INFINITE : NOT_A_NUMBER, negative, 0, 0};
    }
    if (field != 0) {
        return (struct number){FINITE, negative, lowest_exponent(format) + field - 1,
                               one | fraction};
    }
    if (fraction == 0) {
        return (struct number){ZERO, negative, 0, 0};
    }
    const int shift = format.fraction_bits - highest_bit(fraction);
    return (struct number){FINITE, negative, lowest_exponent(format) - shift, fraction << shift};
}

uint64_t __npu_pack(struct format format, const struct number* number) {
    const int all_set = (1 << format.exponent_bits) - 1;
    const uint64_t infinity = (uint64_t)all_set << format.fraction_bits;
    if (number->kind == NOT_A_NUMBER) {
        return infinity | infinity >> 1;
    }
    const uint64_t sign = (uint64_t)number->negative
                          << (format.exponent_bits + format.fraction_bits);
    if (number->kind == INFINITE) {
        return sign | infinity;
    }
    if (number->kind == ZERO || number->significand == 0) {
        return sign;
    }

    const int lowest = lowest_exponent(format);
    const int wanted = number->exponent + highest_bit(number->significand) - format.fraction_bits;
    const int last = wanted > lowest ? wanted : lowest;
    if (last - lowest + 1 >= all_set) {
        return sign | infinity;
    }
    // Two bits more are kept at first: the half, and whether there is anything below that.
    const int shift = last - 2 - number->exponent;
    const uint64_t wide =
        shift > 0 ? shift_right_sticky(number->significand, shift) : number->significand << -shift;
    const uint64_t rounded = (wide + 1 + (wide >> 2 & 1)) >> 2;
    // The leading one adds itself to the exponent's field, and so does a carry from rounding.
    return sign | (((uint64_t)(last - lowest) << format.fraction_bits) + rounded);
}
