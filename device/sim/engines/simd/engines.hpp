// SPDX-License-Identifier: MIT
// The compute engines on the host's vectors. Each gives the same bytes as its scalar counterpart,
// or returns false, having done nothing, to leave a command to it.
#pragma once

#include "device/sim/engines/simd/lanes.hpp"
#include "device/sim/engines/tuned.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {

// Whether a command is one for run_few_rows.
bool has_few_rows(const Convolution& conv);
bool run_few_rows(const Convolution& conv, Sram sram, Workers& workers);
bool run_few_codes(const Convolution& conv, Sram sram, Workers& workers);
bool run_gemm(const Convolution& conv, Sram sram, Workers& workers);
// Not with AVX-512, whose direct products of bytes are as fast.
bool run_winograd(const Convolution& conv, Sram sram, Workers& workers);
bool run_depthwise(const Convolution& conv, Sram sram, Workers& workers);
bool run_depthwise_floats(const Convolution& conv, Sram sram, Workers& workers);
bool run_depthwise_bytes(const Convolution& conv, Sram sram, Workers& workers);  // AVX-512 only

// Applies the command's chain, if it has one, to outputs that have just been written: those of
// `count` pixels in row-major order from `pixel`, and of the channels from `channel` up to `end`.
void apply_chain(const Convolution& conv, Sram sram, std::uint32_t pixel, std::uint32_t count,
                 std::uint32_t channel, std::uint32_t end);

// With the compute type I64.
bool run_wide(const npu_cmd_elementwise& command, Sram sram, Workers& workers);
bool run_wide(const npu_cmd_reduce& command, Sram sram, Workers& workers);

bool run(const npu_cmd_elementwise& command, Sram sram, Workers& workers);
bool run(const npu_cmd_chain& command, Sram sram, Workers& workers);
bool run(const npu_cmd_lookup& command, Sram sram, Workers& workers);
bool run(const npu_cmd_reduce& command, Sram sram, Workers& workers);
bool run(const npu_cmd_pool& command, Sram sram, Workers& workers);
bool run(const npu_cmd_resize& command, Sram sram, Workers& workers);
// Takes only transpositions within SRAM.
bool run(const npu_cmd_copy& command, Sram sram, Workers& workers);

void quantize(const std::byte* values, npu_block_format format, InputSlice& slice);
void multiply_panel(const PanelProduct& product);

void widen_input(const Convolution& conv, Sram sram, float* rows);
void multiply_panel(const StreamedPanel& panel);

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
