// SPDX-License-Identifier: MIT
// The functions of <math.h> whose results are exact. Most are only called through a pointer, or
// under -Os or -fno-builtin.
#include <math.h>

#include "formats.h"

REPLACEABLE float ceilf(float x) {
    return __builtin_ceilf(x);
}

REPLACEABLE float fabsf(float x) {
    return __builtin_fabsf(x);
}

REPLACEABLE float floorf(float x) {
    return __builtin_floorf(x);
}

REPLACEABLE float rintf(float x) {
    return __builtin_rintf(x);
}

REPLACEABLE float roundf(float x) {
    return __builtin_roundf(x);
}

REPLACEABLE float sqrtf(float x) {
    return __builtin_sqrtf(x);
}

REPLACEABLE float truncf(float x) {
    return __builtin_truncf(x);
}

REPLACEABLE float nearbyintf(float x) {
    return __builtin_rintf(x);
}

REPLACEABLE long lrintf(float x) {
    return __builtin_lrintf(x);
}

REPLACEABLE long lroundf(float x) {
    return __builtin_lroundf(x);
}

REPLACEABLE float fmaxf(float x, float y) {
    return __builtin_fmaxf(x, y);
}

REPLACEABLE float fminf(float x, float y) {
    return __builtin_fminf(x, y);
}

REPLACEABLE float copysignf(float x, float sign) {
    return __builtin_copysignf(x, sign);
}

REPLACEABLE float fmaf(float x, float y, float addend) {
    return __builtin_fmaf(x, y, addend);
}

REPLACEABLE float fmodf(float x, float y) {
    if (!isfinite(x) || isnan(y) || y == 0) {
        return NAN;
    }
    if (__builtin_fabsf(x) < __builtin_fabsf(y)) {
        return x;
    }
    const struct number a = unpack_float(x);
    const struct number b = unpack_float(y);
    const uint32_t divisor = b.significand;
    uint32_t rest = (uint32_t)a.significand % divisor;
    // A word has room for 8 bits beside a significand.
    for (int left = a.exponent - b.exponent; left > 0; left -= 8) {
        rest = (rest << (left < 8 ? left : 8)) % divisor;
    }
    return pack_float((struct number){FINITE, a.negative, b.exponent, rest});
}

REPLACEABLE float ldexpf(float x, int exponent) {
    const int enough = 300;
    struct number number = unpack_float(x);
    number.exponent += exponent < -enough ? -enough : exponent > enough ? enough : exponent;
    return pack_float(number);
}

REPLACEABLE float frexpf(float x, int* exponent) {
    struct number number = unpack_float(x);
    *exponent = number.kind == FINITE ? number.exponent + 24 : 0;
    number.exponent = -24;
    return pack_float(number);
}
