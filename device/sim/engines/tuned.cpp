// SPDX-License-Identifier: MIT
#include "device/sim/engines/tuned.hpp"

#ifdef NPU_TUNED_X86
#include <cpuid.h>
#endif

namespace npu::sim {

#if defined(NPU_TUNED_X86)

// These are the features that Highway's two targets may use.
Isa host_isa() {
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi") || !__builtin_cpu_supports("bmi2") ||
        __get_cpuid(1, &eax, &ebx, &ecx, &edx) == 0 || (ecx & bit_F16C) == 0) {
        return Isa::Scalar;
    }
    constexpr unsigned kLater = bit_AVX512VBMI | bit_AVX512VBMI2 | bit_AVX512VNNI |
                                bit_AVX512BITALG | bit_AVX512VPOPCNTDQ | bit_GFNI;
    const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
                      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl") &&
                      __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) != 0 &&
                      (ecx & kLater) == kLater;
    return wide ? Isa::Avx512 : Isa::Narrow;
}

const TunedEngines* tuned_engines(Isa isa) {
    return isa == Isa::Avx512   ? &avx512::kEngines
           : isa == Isa::Narrow ? &narrow::kEngines
                                : nullptr;
}

#elif defined(NPU_TUNED_ARM)

Isa host_isa() {
    return Isa::Narrow;
}

const TunedEngines* tuned_engines(Isa isa) {
    return isa == Isa::Narrow ? &narrow::kEngines : nullptr;
}

#else

Isa host_isa() {
    return Isa::Scalar;
}

const TunedEngines* tuned_engines(Isa) {
    return nullptr;
}

#endif

}  // namespace npu::sim
