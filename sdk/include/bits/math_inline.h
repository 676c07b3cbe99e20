// SPDX-License-Identifier: MIT
// The functions of <math.h> that a vectorised loop can hold. The polynomials are minimax fits.
//
// A vector multiply-add takes its addend from a vector, and a loop has room for only three of
// those. So the polynomials multiply and add apart, with their coefficients in scalar registers.

#pragma float_control(push)
#pragma clang fp contract(off)

#define __NPU_MATH static inline __attribute__((always_inline, nodebug))

// Each of these is a float, and the float that makes up most of what it lacks.
#define __NPU_LN2 0x1.62e43p-1f
#define __NPU_LN2_REST -0x1.05c61p-29f
#define __NPU_LOG10_2 0x1.344136p-2f
#define __NPU_LOG10_2_REST -0x1.ec10cp-27f

__NPU_MATH unsigned __npu_bits(float x) {
    return __builtin_bit_cast(unsigned, x);
}

__NPU_MATH float __npu_float(unsigned bits) {
    return __builtin_bit_cast(float, bits);
}

// Unlike fminf and fmaxf, it lets NaN through.
__NPU_MATH float __npu_clamp(float x, float low, float high) {
    x = x < low ? low : x;
    return x > high ? high : x;
}

// The nearest integer, for |x| < 2^22. The sum's last bit is worth 1.
__NPU_MATH int __npu_nearest(float x) {
    return (int)(__npu_bits(x + 0x1.8p23f) - __npu_bits(0x1.8p23f));
}

// 2^k, for k from -126 to 127.
__NPU_MATH float __npu_two_to(int k) {
    return __npu_float(((unsigned)k + 127) << 23);
}

// x * 2^k, for x near 1 and |k| < 250. It is rounded once, even if it is subnormal.
__NPU_MATH float __npu_scale(float x, int k) {
    return x * __npu_two_to(k >> 1) * __npu_two_to(k - (k >> 1));
}

// x - k ln 2.
__NPU_MATH float __npu_less_ln2(float x, int k) {
    return __builtin_fmaf((float)k, -__NPU_LN2_REST, __builtin_fmaf((float)k, -__NPU_LN2, x));
}

// e^r - 1, for |r| <= ln 2 / 2.
__NPU_MATH float __npu_expm1_near_0(float r) {
    float p = r * 0.0013870646f + 0.008366259f;
    p = p * r + 0.041667435f;
    p = p * r + 0.16666546f;
    p = p * r + 0.49999997f;
    return __builtin_fmaf(p * r, r, r);
}

__NPU_MATH float __npu_exp(float x) {
    x = __npu_clamp(x, -104.0f, 89.0f);
    const int k = __npu_nearest(x * (float)M_LOG2E);
    return __npu_scale(1 + __npu_expm1_near_0(__npu_less_ln2(x, k)), k);
}

__NPU_MATH float __npu_exp2(float x) {
    x = __npu_clamp(x, -151.0f, 129.0f);
    const int k = __npu_nearest(x);
    return __npu_scale(1 + __npu_expm1_near_0((x - (float)k) * __NPU_LN2), k);
}

// (e^x - 1) * 2^-down, for |x| <= 89 and a `down` that keeps 2^k finite.
__NPU_MATH float __npu_expm1_scaled(float x, int down) {
    const int k = __npu_nearest(x * (float)M_LOG2E);
    const float q = __npu_expm1_near_0(__npu_less_ln2(x, k));
    const float scale = __npu_two_to(k - down);
    return __builtin_fmaf(scale, q, scale - __npu_two_to(-down));
}

__NPU_MATH float __npu_expm1(float x) {
    const float y = 2 * __npu_expm1_scaled(__npu_clamp(x, -20.0f, 89.0f), 1);
    return __builtin_fabsf(x) < 0x1p-25f ? x : y;
}

__NPU_MATH float __npu_tanh(float x) {
    const float a = __builtin_fabsf(x);
    const float e = __npu_expm1_scaled(2 * (a > 10 ? 10 : a), 0);
    return __builtin_copysignf(e / (e + 2), x);
}

__NPU_MATH float __npu_erf(float x) {
    const float z = x * x;
    float p = z * 7.806903e-05f - 0.0007997853f;
    p = p * z + 0.005187162f;
    p = p * z - 0.026853347f;
    p = p * z + 0.11283579f;
    p = p * z - 0.37612626f;
    p = p * z + 0.12837917f;
    const float near = __builtin_fmaf(p, x, x);

    // From 1 on, q is ln(1 - erf). From 4 on, erf rounds to 1.
    const float t = __builtin_fminf(__builtin_fabsf(x), 4) - 1;
    float q = t * 9.6969874e-05f - 0.0015061275f;
    q = q * t + 0.0094845295f;
    q = q * t - 0.041279294f;
    q = q * t - 0.8431687f;
    q = q * t - 2.638963f;
    q = q * t - 1.8496056f;
    const int k = __npu_nearest(q * (float)M_LOG2E);
    const float far = 1 - (1 + __npu_expm1_near_0(__npu_less_ln2(q, k))) * __npu_two_to(k);
    return __builtin_fabsf(x) >= 1 ? __builtin_copysignf(far, x) : near;
}

// A positive number as (1 + f) * 2^k, where 1 + f is between the square roots of 1/2 and 2.
struct __npu_split {
    float f;
    float k;
};

__NPU_MATH struct __npu_split __npu_split(float x) {
    const _Bool subnormal = x < 0x1p-126f;
    const unsigned lowest = __npu_bits((float)M_SQRT1_2);
    const unsigned above = __npu_bits(subnormal ? x * 0x1p23f : x) - lowest;
    const float k = (float)((int)above >> 23);
    return (struct __npu_split){__npu_float((above & 0x7fffff) + lowest) - 1,
                                subnormal ? k - 23 : k};
}

// ln(1 + f) is 2 atanh(s) = 2s + 2s^3 / 3 + ..., where s = f / (2 + f), and so 2s = f - sf.
__NPU_MATH float __npu_log1p_near_0(float f) {
    const float s = f / (2 + f);
    const float z = s * s;
    const float p = (z * 0.29870808f + 0.39977583f) * z + 0.66666776f;
    return __builtin_fmaf(s, p * z - f, f);
}

// `y` if x is positive and finite, and otherwise what every logarithm gives.
__NPU_MATH float __npu_log_result(float x, float y) {
    y = x < INFINITY ? y : x;
    y = x < 0 ? NAN : y;
    return x == 0 ? -INFINITY : y;
}

// x + k ln 2.
__NPU_MATH float __npu_plus_ln2(float x, float k) {
    return __builtin_fmaf(k, __NPU_LN2, __builtin_fmaf(k, __NPU_LN2_REST, x));
}

__NPU_MATH float __npu_log(float x) {
    const struct __npu_split parts = __npu_split(x);
    return __npu_log_result(x, __npu_plus_ln2(__npu_log1p_near_0(parts.f), parts.k));
}

__NPU_MATH float __npu_log2(float x) {
    const struct __npu_split parts = __npu_split(x);
    const float y = __builtin_fmaf(__npu_log1p_near_0(parts.f), (float)M_LOG2E, parts.k);
    return __npu_log_result(x, y);
}

__NPU_MATH float __npu_log10(float x) {
    const struct __npu_split parts = __npu_split(x);
    const float rest = parts.k * __NPU_LOG10_2_REST;
    const float small = __builtin_fmaf(__npu_log1p_near_0(parts.f), (float)M_LOG10E, rest);
    return __npu_log_result(x, __builtin_fmaf(parts.k, __NPU_LOG10_2, small));
}

__NPU_MATH float __npu_log1p(float x) {
    const float sum = 1 + x;
    const float lost = (x - (sum - 1)) / sum;
    const struct __npu_split parts = __npu_split(sum);
    const float y = __npu_plus_ln2(__npu_log1p_near_0(parts.f) + lost, parts.k);
    return x == 0 ? x : __npu_log_result(sum, y);
}

// clang makes a square a product by itself. GELU has a cube.
__NPU_MATH float __npu_pow(float x, float y) {
    return __builtin_constant_p(y) && y == 3 ? x * x * x : powf(x, y);
}

#pragma float_control(pop)
