// SPDX-License-Identifier: MIT
#pragma once

#include "umd/compiler/lower/lowering.hpp"

namespace npu::umd {

void lower_dequantize_blocks(Lowering& l);
void lower_blockwise_linear(Lowering& l);

}  // namespace npu::umd
