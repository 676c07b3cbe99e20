// SPDX-License-Identifier: MIT
// The compute engines tuned for x86-64 with AVX2, FMA and F16C. Each gives the same bytes as its
// scalar counterpart, or returns false, having done nothing, to leave a command to it.
#pragma once

#include <hw/commands.h>

#include "device/sim/engines/convolution.hpp"
#include "device/sim/engines/geometry.hpp"
#include "device/sim/engines/workers.hpp"

namespace npu::sim::avx2 {

// Whether a command is one for run_few_rows, which beats the others there on any host.
bool has_few_rows(const Convolution& conv);

bool run_few_rows(const Convolution& conv, Sram sram, Workers& workers);
bool run_gemm(const Convolution& conv, Sram sram, Workers& workers);
bool run_depthwise(const Convolution& conv, Sram sram, Workers& workers);

inline bool run(const Convolution& conv, Sram sram, Workers& workers) {
    if (has_few_rows(conv)) {
        return run_few_rows(conv, sram, workers);
    }
    return conv.depthwise ? run_depthwise(conv, sram, workers) : run_gemm(conv, sram, workers);
}

// With the compute type I64.
bool run_wide(const npu_cmd_elementwise& command, Sram sram, Workers& workers);
bool run_wide(const npu_cmd_reduce& command, Sram sram, Workers& workers);

bool run(const npu_cmd_elementwise& command, Sram sram, Workers& workers);
bool run(const npu_cmd_lookup& command, Sram sram, Workers& workers);
bool run(const npu_cmd_reduce& command, Sram sram, Workers& workers);
bool run(const npu_cmd_pool& command, Sram sram, Workers& workers);
bool run(const npu_cmd_resize& command, Sram sram, Workers& workers);

}  // namespace npu::sim::avx2
