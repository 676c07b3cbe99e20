// SPDX-License-Identifier: MIT
// The trigonometric functions and their inverses. The polynomials are minimax fits.
#include <math.h>

#include "pairs.h"
#include "runtime.h"

static const struct pair kRightAngle = {0x1.921fb6p0f, -0x1.777a5cp-25f};

// An angle as a number of right angles, of which only the last two bits count, and the rest, which
// is at most half of one either way.
struct angle {
    unsigned quarters;
    struct pair rest;
};

// 32 bits of 2 / pi, of which the first is worth 2^(31 - from).
static uint32_t bits_of_two_over_pi(int from) {
    static const uint32_t kWords[] = {0,          0xa2f9836e, 0x4e441529, 0xfc2757d1,
                                      0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab};
    const uint64_t both = (uint64_t)kWords[from / 32] << 32 | kWords[from / 32 + 1];
    return both << from % 32 >> 32;
}

// For a finite x that is not negative. Its product with 2 / pi is taken in integers, and without
// the bits of 2 / pi that only add whole turns, so that it is as precise for any x.
static struct angle reduce(float x) {
    if (x <= (float)M_PI_4) {
        return (struct angle){0, {x, 0}};
    }
    const uint32_t bits = BIT_CAST(uint32_t, x);
    const uint64_t significand = (bits & 0x7fffff) | 0x800000;
    const int from = (int)(bits >> 23) - 150 + 30;
    // A whole turn is 2^64.
    const uint64_t turn = (significand * bits_of_two_over_pi(from) << 32) +
                          significand * bits_of_two_over_pi(from + 32) +
                          (significand * bits_of_two_over_pi(from + 64) >> 32);
    const int64_t rest = (int64_t)(turn << 2);
    const uint64_t size = rest < 0 ? -(uint64_t)rest : (uint64_t)rest;
    const struct pair upper = pair_of((float)(uint32_t)(size >> 40) * 0x1p-24f,
                                      (float)(uint32_t)(size >> 16 & 0xffffff) * 0x1p-48f);
    const struct pair fraction = pair_of(upper.high, upper.low + (uint16_t)size * 0x1p-64f);
    const struct pair r = pair_multiply(fraction, kRightAngle);
    return (struct angle){(turn >> 62) + (rest < 0), rest < 0 ? (struct pair){-r.high, -r.low} : r};
}

static float sine(struct angle angle) {
    const float r = angle.rest.high;
    const float z = r * r;
    float y;
    if (angle.quarters % 2 == 0) {
        const float p = (z * -0.00019518619f + 0.008332191f) * z - 0.16666655f;
        y = r + __builtin_fmaf(p * z, r, angle.rest.low);
    } else {
        const float p = (z * 2.4430661e-05f - 0.0013887301f) * z + 0.041666646f;
        y = 1 + __builtin_fmaf(-0.5f * r, r, p * z * z - r * angle.rest.low);
    }
    return angle.quarters & 2 ? -y : y;
}

static float cosine(struct angle angle) {
    return sine((struct angle){angle.quarters + 1, angle.rest});
}

static float negated_as(float sign, float value) {
    return signbit(sign) ? -value : value;
}

REPLACEABLE float sinf(float x) {
    return isfinite(x) ? negated_as(x, sine(reduce(__builtin_fabsf(x)))) : NAN;
}

REPLACEABLE float cosf(float x) {
    return isfinite(x) ? cosine(reduce(__builtin_fabsf(x))) : NAN;
}

REPLACEABLE float tanf(float x) {
    if (!isfinite(x)) {
        return NAN;
    }
    const struct angle angle = reduce(__builtin_fabsf(x));
    return negated_as(x, sine(angle) / cosine(angle));
}

// For t from 0 to 1.
static float arctangent(float t) {
    const float z = t * t;
    float p = __builtin_fmaf(z, 0.002975537f, -0.016585084f);
    p = __builtin_fmaf(p, z, 0.04356009f);
    p = __builtin_fmaf(p, z, -0.07581154f);
    p = __builtin_fmaf(p, z, 0.10679223f);
    p = __builtin_fmaf(p, z, -0.14214285f);
    p = __builtin_fmaf(p, z, 0.19994147f);
    p = __builtin_fmaf(p, z, -0.33333167f);
    return __builtin_fmaf(p * z, t, t);
}

static float angle_of(float y, float x) {
    if (isnan(x) || isnan(y)) {
        return NAN;
    }
    const float a = __builtin_fabsf(x);
    const float b = __builtin_fabsf(y);
    const bool steep = b > a;
    const float slope = b == 0 ? 0 : a == b ? 1 : steep ? a / b : b / a;
    // It is measured from the nearest axis.
    const float quarters = steep ? 1 : signbit(x) ? 2 : 0;
    const float rest = steep == (signbit(x) != 0) ? arctangent(slope) : -arctangent(slope);
    const float angle = quarters * kRightAngle.high + (quarters * kRightAngle.low + rest);
    return __builtin_copysignf(angle, y);
}

REPLACEABLE float atan2f(float y, float x) {
    return angle_of(y, x);
}

REPLACEABLE float atanf(float x) {
    return angle_of(x, 1);
}

REPLACEABLE float asinf(float x) {
    return angle_of(x, __builtin_sqrtf(__builtin_fmaf(-x, x, 1)));
}

REPLACEABLE float acosf(float x) {
    return angle_of(__builtin_sqrtf(__builtin_fmaf(-x, x, 1)), x);
}
