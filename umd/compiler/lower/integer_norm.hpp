// SPDX-License-Identifier: MIT
// The layer norm inside TFLite's integer LSTM, with LiteRT's arithmetic.
#pragma once

#include "umd/compiler/lower/lowering.hpp"

namespace npu::umd {

// Normalises each row of int16 values, and gives int16 with 12 fractional bits. The weights are
// int16 in steps of `scale`, and the bias int32 in steps that are 1,024 times finer.
View integer_layer_norm(Lowering& l, const View& rows, const View& weights, float scale,
                        const View& bias);

}  // namespace npu::umd
