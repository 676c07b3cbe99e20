// SPDX-License-Identifier: MIT
// Exponentials, logarithms, powers and roots.
#include <math.h>

#include "pairs.h"
#include "runtime.h"

// These are for a call that does not go through the macro of the same name.
REPLACEABLE float(erff)(float x) {
    return erff(x);
}

REPLACEABLE float(expf)(float x) {
    return expf(x);
}

REPLACEABLE float(exp2f)(float x) {
    return exp2f(x);
}

REPLACEABLE float(expm1f)(float x) {
    return expm1f(x);
}

REPLACEABLE float(logf)(float x) {
    return logf(x);
}

REPLACEABLE float(log10f)(float x) {
    return log10f(x);
}

REPLACEABLE float(log1pf)(float x) {
    return log1pf(x);
}

REPLACEABLE float(log2f)(float x) {
    return log2f(x);
}

REPLACEABLE float(tanhf)(float x) {
    return tanhf(x);
}

// e^x / 2 for x >= 1, which may be finite where e^x is not.
static float half_exp(float x) {
    x = __builtin_fminf(x, 90);
    const int k = __npu_nearest(x * (float)M_LOG2E);
    return __npu_scale(1 + __npu_expm1_near_0(__npu_less_ln2(x, k)), k - 1);
}

REPLACEABLE float sinhf(float x) {
    const float a = __builtin_fabsf(x);
    if (a > 1) {
        const float half = half_exp(a);
        return __builtin_copysignf(half - 0.25f / half, x);
    }
    const float e = __npu_expm1_scaled(a, 0);
    return __builtin_copysignf(0.5f * (e + e / (e + 1)), x);
}

REPLACEABLE float coshf(float x) {
    const float a = __builtin_fabsf(x);
    if (a > 1) {
        const float half = half_exp(a);
        return half + 0.25f / half;
    }
    const float e = __npu_expm1_scaled(a, 0);
    return 1 + e * e / (2 * (e + 1));
}

// ln x for a positive finite x, by the series of __npu_log1p_near_0.
static struct pair precise_log(float x) {
    const struct __npu_split parts = __npu_split(x);
    const float f = parts.f;
    const struct pair divisor = pair_of(2, f);
    const float first = f / divisor.high;
    const float rest = __builtin_fmaf(-first, divisor.low, __builtin_fmaf(-first, divisor.high, f));
    const struct pair s = {first, rest / divisor.high};

    const struct pair z = pair_multiply(s, s);
    const float tail = ((z.high * 0.11709695f + 0.14273548f) * z.high + 0.20000076f) * z.high;
    const struct pair third = {0x1.555556p-2f, -0x1.555556p-27f};
    const struct pair factor = pair_add(third, (struct pair){tail, 0});
    const struct pair half = pair_add(s, pair_multiply(pair_multiply(s, z), factor));

    const struct pair ln2 = {__NPU_LN2, __NPU_LN2_REST};
    return pair_add(pair_multiply((struct pair){parts.k, 0}, ln2),
                    (struct pair){2 * half.high, 2 * half.low});
}

// x^y, where x is not negative, y is not 0 and neither is NaN.
static float power_of_positive(float x, float y) {
    if (x == 1) {
        return 1;
    }
    const float extreme = (x > 1) == (y > 0) ? INFINITY : 0;
    if (x == 0 || x == INFINITY) {
        return extreme;
    }
    const struct pair logarithm = precise_log(x);
    if (__builtin_fabsf(logarithm.high * y) > 105) {
        return extreme;
    }
    const struct pair exponent = pair_multiply(logarithm, (struct pair){y, 0});
    const int k = __npu_nearest(exponent.high * (float)M_LOG2E);
    const struct pair r = pair_of(__builtin_fmaf((float)k, -__NPU_LN2, exponent.high),
                                  __builtin_fmaf((float)k, -__NPU_LN2_REST, exponent.low));

    // e^r = 1 + r + r^2 / 2 + r^3 * tail. Little is lost before the last sum, so that a power that
    // a float can hold, such as 10^3, comes out exactly.
    const float h = r.high;
    float tail = h * (1.0f / 40320) + 1.0f / 5040;
    tail = (((tail * h + 1.0f / 720) * h + 1.0f / 120) * h + 1.0f / 24) * h + 1.0f / 6;
    const struct pair factor =
        pair_add(pair_of(1, h / 2), (struct pair){tail * h * h + r.low / 2, 0});
    return __npu_scale(pair_add((struct pair){1, 0}, pair_multiply(r, factor)).high, k);
}

REPLACEABLE float(powf)(float x, float y) {
    if (x == 1 || y == 0) {
        return 1;
    }
    const bool whole = __builtin_truncf(y) == y;
    if (isnan(x) || isnan(y) || (x < 0 && x != -INFINITY && !whole)) {
        return NAN;
    }
    const bool odd = whole && __builtin_fabsf(y) < 0x1p24f && (int)y % 2 != 0;
    const float size = power_of_positive(__builtin_fabsf(x), y);
    return odd ? __builtin_copysignf(size, x) : size;
}

REPLACEABLE float cbrtf(float x) {
    if (x == 0 || !isfinite(x)) {
        return x;
    }
    const float a = __builtin_fabsf(x);
    const float guess = exp2f(log2f(a) / 3);
    // One step of Newton's method, which goes by a / guess^2 - guess.
    const float once = a / guess;
    const float lost = __builtin_fmaf(-once, guess, a) / guess;
    const float excess = (__builtin_fmaf(-guess, guess, once) + lost) / guess;
    return __builtin_copysignf(guess + excess / 3, x);
}

REPLACEABLE float hypotf(float x, float y) {
    if (isinf(x) || isinf(y)) {
        return INFINITY;
    }
    const float large = __builtin_fmaxf(__builtin_fabsf(x), __builtin_fabsf(y));
    const float scale = large > 0x1p50f ? 0x1p-90f : large < 0x1p-50f ? 0x1p90f : 1;
    x *= scale;
    y *= scale;
    return __builtin_sqrtf(__builtin_fmaf(x, x, y * y)) / scale;
}
