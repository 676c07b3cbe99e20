// SPDX-License-Identifier: MIT
#pragma once

#include <string_view>

namespace npu::bench {

// What one core does with the engines' multiply-add instructions on registers alone.
struct MultiplyAddLimit {
    std::string_view instructions;
    double integers_per_second;
    double floats_per_second;
};

// Zeros on a host that has the scalar engines only.
MultiplyAddLimit measure_multiply_add_limit();

// How long a store takes to reach another thread, in nanoseconds. It needs two free CPUs.
double measure_core_distance();

}  // namespace npu::bench
