// SPDX-License-Identifier: MIT
#pragma once

#include "umd/compiler/lower/lowering.hpp"

namespace npu::umd {

// Each addition can lose 2^-24 of the sum, so this many keep the error under 1e-4 of it.
inline constexpr std::int64_t kMostTerms = 1536;

// Lowering::add() for a Conv, Depthwise or MatMul. The engine adds each output's terms one after
// another, so a long float sum is cut into parts, whose results are then added.
void add_mac_kernel(Lowering& l, const kernel::Conv& conv, std::vector<View> inputs,
                    const View& output);
void add_mac_kernel(Lowering& l, const kernel::Depthwise& depthwise, std::vector<View> inputs,
                    const View& output);
void add_mac_kernel(Lowering& l, const kernel::MatMul& matmul, std::vector<View> inputs,
                    const View& output);

}  // namespace npu::umd
