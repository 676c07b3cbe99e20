// SPDX-License-Identifier: MIT
// The functions of double that kernels lack. To compute them in float would lose precision unseen.

#define __NPU_ONLY_FLOAT(result, name, parameters)                                  \
    __attribute__((unavailable("kernels have this in float only; use " #name "f"))) \
    result name parameters

__NPU_ONLY_FLOAT(double, acos, (double));
__NPU_ONLY_FLOAT(double, asin, (double));
__NPU_ONLY_FLOAT(double, atan, (double));
__NPU_ONLY_FLOAT(double, cbrt, (double));
__NPU_ONLY_FLOAT(double, cos, (double));
__NPU_ONLY_FLOAT(double, cosh, (double));
__NPU_ONLY_FLOAT(double, erf, (double));
__NPU_ONLY_FLOAT(double, exp, (double));
__NPU_ONLY_FLOAT(double, exp2, (double));
__NPU_ONLY_FLOAT(double, expm1, (double));
__NPU_ONLY_FLOAT(double, log, (double));
__NPU_ONLY_FLOAT(double, log10, (double));
__NPU_ONLY_FLOAT(double, log1p, (double));
__NPU_ONLY_FLOAT(double, log2, (double));
__NPU_ONLY_FLOAT(double, nearbyint, (double));
__NPU_ONLY_FLOAT(double, rint, (double));
__NPU_ONLY_FLOAT(double, sin, (double));
__NPU_ONLY_FLOAT(double, sinh, (double));
__NPU_ONLY_FLOAT(double, tan, (double));
__NPU_ONLY_FLOAT(double, tanh, (double));
__NPU_ONLY_FLOAT(double, atan2, (double, double));
__NPU_ONLY_FLOAT(double, fmod, (double, double));
__NPU_ONLY_FLOAT(double, hypot, (double, double));
__NPU_ONLY_FLOAT(double, pow, (double, double));
__NPU_ONLY_FLOAT(double, fma, (double, double, double));
__NPU_ONLY_FLOAT(double, frexp, (double, int*));
__NPU_ONLY_FLOAT(double, ldexp, (double, int));
__NPU_ONLY_FLOAT(long, lrint, (double));
__NPU_ONLY_FLOAT(long, lround, (double));
