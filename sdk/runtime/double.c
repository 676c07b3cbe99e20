// SPDX-License-Identifier: MIT
// The arithmetic of double: the calls that clang makes for it, and the exact part of <math.h>.
#include <math.h>

#include "formats.h"

static const uint64_t kSign = 1ull << 63;
static const uint64_t kInfinity = 0x7ffull << 52;

static uint64_t magnitude(double x) {
    return BIT_CAST(uint64_t, x) & ~kSign;
}

static bool is_nan(double x) {
    return magnitude(x) > kInfinity;
}

static double signed_as(enum kind kind, bool negative) {
    return pack_double((struct number){kind, negative, 0, 0});
}

double __adddf3(double x, double y) {
    const bool swap = magnitude(x) < magnitude(y);
    struct number large = unpack_double(swap ? y : x);
    const struct number small = unpack_double(swap ? x : y);
    const bool opposed = large.negative != small.negative;
    if (opposed && magnitude(x) == magnitude(y)) {
        return large.kind >= INFINITE ? (double)NAN : 0;
    }
    if (large.kind == FINITE && small.kind == FINITE) {
        // A difference that has dropped bits loses one leading bit at most.
        const int spare = 3;
        const uint64_t other =
            shift_right_sticky(small.significand << spare, large.exponent - small.exponent);
        large.significand = (large.significand << spare) + (opposed ? -other : other);
        large.exponent -= spare;
    }
    return pack_double(large);
}

double __subdf3(double x, double y) {
    return __adddf3(x, -y);
}

// The kind of a product of which a factor is not FINITE.
static enum kind special_product(enum kind a, enum kind b) {
    if (a == FINITE || b == FINITE) {
        return a == FINITE ? b : a;
    }
    return a == b ? a : NOT_A_NUMBER;
}

double __muldf3(double x, double y) {
    const struct number a = unpack_double(x);
    const struct number b = unpack_double(y);
    const bool negative = a.negative != b.negative;
    if (a.kind != FINITE || b.kind != FINITE) {
        return signed_as(special_product(a.kind, b.kind), negative);
    }
    const uint64_t a_low = (uint32_t)a.significand;
    const uint64_t b_low = (uint32_t)b.significand;
    const uint64_t a_high = a.significand >> 32;
    const uint64_t b_high = b.significand >> 32;
    const uint64_t low = a_low * b_low;
    const uint64_t middle = a_low * b_high + a_high * b_low + (low >> 32);
    // The product has up to 106 bits, of which the last 48 are dropped.
    const uint64_t kept = (a_high * b_high << 16) + shift_right_sticky(middle, 16);
    return pack_double((struct number){FINITE, negative, a.exponent + b.exponent + 48,
                                       kept | ((uint32_t)low != 0)});
}

double __divdf3(double x, double y) {
    const struct number a = unpack_double(x);
    const struct number b = unpack_double(y);
    const bool negative = a.negative != b.negative;
    if (a.kind != FINITE || b.kind != FINITE) {
        const enum kind inverse = b.kind == ZERO ? INFINITE : b.kind == INFINITE ? ZERO : b.kind;
        return signed_as(special_product(a.kind, inverse), negative);
    }
    const int bits = 56;
    uint64_t quotient = 0;
    uint64_t rest = a.significand;
    for (int i = 0; i < bits; ++i) {
        const bool fits = rest >= b.significand;
        quotient = quotient << 1 | fits;
        rest = (fits ? rest - b.significand : rest) << 1;
    }
    return pack_double((struct number){FINITE, negative, a.exponent - b.exponent - (bits - 1),
                                       quotient | (rest != 0)});
}

// -1, 0 or 1 as x is less than, equal to or greater than y.
static int compare(double x, double y, int if_unordered) {
    if (is_nan(x) || is_nan(y)) {
        return if_unordered;
    }
    const int64_t a = BIT_CAST(int64_t, x) < 0 ? -magnitude(x) : magnitude(x);
    const int64_t b = BIT_CAST(int64_t, y) < 0 ? -magnitude(y) : magnitude(y);
    return (a > b) - (a < b);
}

// The caller compares each result with 0 in the way that the function's name says.
int __ledf2(double x, double y) {
    return compare(x, y, 1);
}

int __gedf2(double x, double y) {
    return compare(x, y, -1);
}

__attribute__((alias("__ledf2"))) int __eqdf2(double x, double y);
__attribute__((alias("__ledf2"))) int __nedf2(double x, double y);
__attribute__((alias("__ledf2"))) int __ltdf2(double x, double y);
__attribute__((alias("__gedf2"))) int __gtdf2(double x, double y);

int __unorddf2(double x, double y) {
    return is_nan(x) || is_nan(y);
}

REPLACEABLE double sqrt(double x) {
    const struct number a = unpack_double(x);
    if (a.kind != FINITE || a.negative) {
        return a.negative && a.kind != ZERO ? (double)NAN : x;
    }
    // Each step takes two bits from the top of these 54, and zeros after them, and gives one.
    const int steps = 56;
    const int odd = a.exponent & 1;
    uint64_t digits = a.significand << (10 + odd);
    uint64_t root = 0;
    uint64_t rest = 0;
    for (int i = 0; i < steps; ++i, digits <<= 2) {
        rest = rest << 2 | digits >> 62;
        const uint64_t trial = root << 2 | 1;
        const bool fits = rest >= trial;
        rest -= fits ? trial : 0;
        root = root << 1 | fits;
    }
    return pack_double(
        (struct number){FINITE, false, (a.exponent - odd) / 2 + 27 - steps, root | (rest != 0)});
}

REPLACEABLE double fabs(double x) {
    return __builtin_fabs(x);
}

REPLACEABLE double copysign(double x, double sign) {
    return __builtin_copysign(x, sign);
}

REPLACEABLE double fmin(double x, double y) {
    return is_nan(x) || y < x ? y : x;
}

REPLACEABLE double fmax(double x, double y) {
    return is_nan(x) || y > x ? y : x;
}

static double whole_part(double x) {
    const int whole_bits = (int)(magnitude(x) >> 52) - 1023;
    if (whole_bits >= 52) {
        return x;
    }
    const uint64_t kept = whole_bits < 0 ? kSign : ~0ull << (52 - whole_bits);
    return BIT_CAST(double, BIT_CAST(uint64_t, x) & kept);
}

REPLACEABLE double trunc(double x) {
    return whole_part(x);
}

REPLACEABLE double floor(double x) {
    const double whole = whole_part(x);
    return whole > x ? whole - 1 : whole;
}

REPLACEABLE double ceil(double x) {
    const double whole = whole_part(x);
    return whole < x ? whole + 1 : whole;
}

REPLACEABLE double round(double x) {
    const double whole = whole_part(x);
    return __builtin_fabs(x - whole) >= 0.5 ? whole + __builtin_copysign(1, x) : whole;
}
