// SPDX-License-Identifier: MIT
// The compute engines tuned for x86-64 with AVX2, FMA and F16C. Each gives the same bytes as its
// scalar counterpart, or returns false, having done nothing, to leave a command to it.
#pragma once

#include <hw/commands.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "device/sim/engines/convolution.hpp"
#include "device/sim/engines/geometry.hpp"
#include "device/sim/engines/workers.hpp"

namespace npu::sim::avx2 {

// Whether this CPU can run the rest.
inline bool available() {
#ifdef __x86_64__
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
           __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit_F16C) != 0;
#else
    return false;
#endif
}

bool run_gemm(const Convolution& conv, Sram sram, Workers& workers);
bool run_depthwise(const Convolution& conv, Sram sram, Workers& workers);

inline bool run(const Convolution& conv, Sram sram, Workers& workers) {
    return conv.depthwise ? run_depthwise(conv, sram, workers) : run_gemm(conv, sram, workers);
}

bool run(const npu_cmd_elementwise& command, Sram sram, Workers& workers);
bool run(const npu_cmd_lookup& command, Sram sram, Workers& workers);
bool run(const npu_cmd_reduce& command, Sram sram, Workers& workers);
bool run(const npu_cmd_pool& command, Sram sram, Workers& workers);
bool run(const npu_cmd_resize& command, Sram sram, Workers& workers);

}  // namespace npu::sim::avx2
