// SPDX-License-Identifier: MIT
// The host instruction sets that engines are tuned for.
#pragma once

#ifdef __x86_64__
#include <cpuid.h>
#endif

// Only the code between a BEGIN and its END may use that set, and no #include goes there. Compiling
// whole files with -mavx2 would let the linker pick such a copy of an inline function for every
// caller.
#define NPU_PRAGMA(text) _Pragma(#text)
#ifdef __clang__
#define NPU_TARGET_BEGIN(features) \
    NPU_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define NPU_TARGET_END _Pragma("clang attribute pop")
#else
#define NPU_TARGET_BEGIN(features) _Pragma("GCC push_options") NPU_PRAGMA(GCC target(features))
#define NPU_TARGET_END _Pragma("GCC pop_options")
#endif

#define NPU_AVX2_BEGIN NPU_TARGET_BEGIN("avx2,fma,f16c")
#define NPU_AVX2_END NPU_TARGET_END
#define NPU_AVX512_BEGIN \
    NPU_TARGET_BEGIN("avx2,fma,f16c,avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi,avx512vnni")
#define NPU_AVX512_END NPU_TARGET_END

// For a loop over an array that is meant to live in registers. Sanitizers instrument each copy of
// the body, and would take a minute over one kernel.
#ifdef NPU_SANITIZED
#define NPU_UNROLL(count)
#else
#define NPU_UNROLL(count) NPU_PRAGMA(GCC unroll count)
#endif

namespace npu::sim {

// Each includes those before it.
enum class Isa {
    Scalar,
    Avx2,    // with FMA and F16C
    Avx512,  // F, BW, DQ, VL, VBMI and VNNI: Ice Lake, Zen 4 and later
};

// The most that this CPU can run.
inline Isa host_isa() {
#ifdef __x86_64__
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit_F16C) != 0) {
        const bool wide =
            __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
            __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
            __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vnni");
        return wide ? Isa::Avx512 : Isa::Avx2;
    }
#endif
    return Isa::Scalar;
}

}  // namespace npu::sim
