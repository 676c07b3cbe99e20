// SPDX-License-Identifier: MIT
// The float functions are within 3 units in the last place, and treat zeros, infinities and NaN as
// C's Annex F says. They expect the default rounding mode. None sets errno.
#ifndef NPU_SDK_MATH_H
#define NPU_SDK_MATH_H

typedef float float_t;
typedef double double_t;

#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define HUGE_VALF __builtin_huge_valf()
#define HUGE_VAL __builtin_huge_val()

// These are doubles, as everywhere. Write (float)M_PI to keep an expression in float.
#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440

#define FP_NAN 0
#define FP_INFINITE 1
#define FP_ZERO 2
#define FP_SUBNORMAL 3
#define FP_NORMAL 4
#define fpclassify(x) __builtin_fpclassify(FP_NAN, FP_INFINITE, FP_NORMAL, FP_SUBNORMAL, FP_ZERO, x)
#define isfinite(x) __builtin_isfinite(x)
#define isinf(x) __builtin_isinf_sign(x)
#define isnan(x) __builtin_isnan(x)
#define isnormal(x) __builtin_isnormal(x)
#define signbit(x) __builtin_signbit(x)

// Exact, and a few instructions each.
float ceilf(float x);
float copysignf(float x, float sign);
float fabsf(float x);
float floorf(float x);
float fmaf(float x, float y, float addend);
float fmaxf(float x, float y);
float fminf(float x, float y);
long lrintf(float x);
long lroundf(float x);
float nearbyintf(float x);
float rintf(float x);
float roundf(float x);
float sqrtf(float x);
float truncf(float x);

// Inline and without branches, so that a loop over them is vectorised.
float erff(float x);
float exp2f(float x);
float expf(float x);
float expm1f(float x);
float log10f(float x);
float log1pf(float x);
float log2f(float x);
float logf(float x);
float tanhf(float x);

// Calls, which keep a loop from being vectorised. powf is inline if y is the constant 2 or 3.
float acosf(float x);
float asinf(float x);
float atan2f(float y, float x);
float atanf(float x);
float cbrtf(float x);
float cosf(float x);
float coshf(float x);
float fmodf(float x, float y);
float frexpf(float x, int* exponent);
float hypotf(float x, float y);
float ldexpf(float x, int exponent);
float powf(float x, float y);
float sinf(float x);
float sinhf(float x);
float tanf(float x);

// Exact, and slow: the cores have no instructions for double.
double ceil(double x);
double copysign(double x, double sign);
double fabs(double x);
double floor(double x);
double fmax(double x, double y);
double fmin(double x, double y);
double round(double x);
double sqrt(double x);
double trunc(double x);

#include <bits/math_inline.h>
#include <bits/math_unavailable.h>

#define erff(x) __npu_erf(x)
#define exp2f(x) __npu_exp2(x)
#define expf(x) __npu_exp(x)
#define expm1f(x) __npu_expm1(x)
#define log10f(x) __npu_log10(x)
#define log1pf(x) __npu_log1p(x)
#define log2f(x) __npu_log2(x)
#define logf(x) __npu_log(x)
#define powf(x, y) __npu_pow(x, y)
#define tanhf(x) __npu_tanh(x)

#endif
