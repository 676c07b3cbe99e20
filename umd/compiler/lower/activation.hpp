// SPDX-License-Identifier: MIT
#pragma once

#include "umd/compiler/lower/vector_math.hpp"

namespace npu::umd {

// 1 + exp(-x), in fp32: the logistic function is its inverse.
inline View logistic_denominator(Lowering& l, const View& x) {
    const VectorMath f(l, DataType::Float32);
    return f(NPU_FN_ADD, {f(NPU_FN_EXP, {f(NPU_FN_NEG, {x})}), 1});
}

}  // namespace npu::umd
