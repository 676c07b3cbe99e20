// SPDX-License-Identifier: MIT
// The host instruction sets that engines are tuned for.
#pragma once

namespace npu::sim {

// Each includes those before it.
enum class Isa {
    Scalar,
    Narrow,  // AVX2 with FMA, F16C and BMI2; or NEON
    Avx512,  // as Ice Lake, Zen 4 and later have it
};

// The most that this CPU can run, of those that were built.
Isa host_isa();

}  // namespace npu::sim
