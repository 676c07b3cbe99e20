// SPDX-License-Identifier: MIT
// Takes apart and puts together the binary formats of IEEE 754, in integers alone.
#pragma once

#include "runtime.h"

struct format {
    int exponent_bits;
    int fraction_bits;
};

#define HALF ((struct format){5, 10})
#define BFLOAT ((struct format){8, 7})
#define FLOAT ((struct format){8, 23})
#define DOUBLE ((struct format){11, 52})

enum kind { ZERO, FINITE, INFINITE, NOT_A_NUMBER };

// A FINITE one is significand * 2^exponent. The last bit may stand for any that were dropped, if
// there are at least two more bits than the format that it is rounded to has.
struct number {
    enum kind kind;
    bool negative;
    int exponent;
    uint64_t significand;
};

static inline int highest_bit(uint64_t value) {
    return 63 - __builtin_clzll(value);
}

// Sets the last bit if any that fall off are set.
static inline uint64_t shift_right_sticky(uint64_t value, int count) {
    return count > 63 ? value != 0 : value >> count | ((value & ((1ull << count) - 1)) != 0);
}

// A FINITE result has its highest bit at format.fraction_bits, even if it is subnormal.
struct number __npu_unpack(struct format format, uint64_t bits);

// Rounds to nearest, ties to even. A FINITE significand of 0 gives a zero, and every NaN becomes
// the positive quiet one, as in the cores' own arithmetic.
uint64_t __npu_pack(struct format format, const struct number* number);

static inline struct number unpack_double(double value) {
    return __npu_unpack(DOUBLE, BIT_CAST(uint64_t, value));
}

static inline struct number unpack_float(float value) {
    return __npu_unpack(FLOAT, BIT_CAST(uint32_t, value));
}

static inline double pack_double(struct number number) {
    return BIT_CAST(double, __npu_pack(DOUBLE, &number));
}

static inline float pack_float(struct number number) {
    return BIT_CAST(float, (uint32_t)__npu_pack(FLOAT, &number));
}
