// SPDX-License-Identifier: MIT
// The commands that gain most from AVX-512 with VNNI. Each gives the same bytes as its scalar
// counterpart, or returns false, having done nothing, to leave a command to the AVX2 engines.
#pragma once

#include <hw/commands.h>

#include "device/sim/engines/convolution.hpp"
#include "device/sim/engines/geometry.hpp"
#include "device/sim/engines/workers.hpp"

namespace npu::sim::avx512 {

bool run_gemm(const Convolution& conv, Sram sram, Workers& workers);
bool run_depthwise_bytes(const Convolution& conv, Sram sram, Workers& workers);
bool run_depthwise_floats(const Convolution& conv, Sram sram, Workers& workers);

inline bool run(const Convolution& conv, Sram sram, Workers& workers) {
    if (!conv.depthwise) {
        return run_gemm(conv, sram, workers);
    }
    return run_depthwise_bytes(conv, sram, workers) || run_depthwise_floats(conv, sram, workers);
}

bool run(const npu_cmd_elementwise& command, Sram sram, Workers& workers);
bool run(const npu_cmd_resize& command, Sram sram, Workers& workers);

// The other commands.
template <typename Command>
bool run(const Command&, Sram, Workers&) {
    return false;
}

}  // namespace npu::sim::avx512
