// SPDX-License-Identifier: MIT
// The element types that ExecuTorch and the NPU have in common.
#pragma once

#include <executorch/runtime/core/exec_aten/exec_aten.h>
#include <npu/npu.h>

#include <optional>

namespace npu::et {

inline std::optional<npu_dtype> dtype_of(executorch::aten::ScalarType type) {
    using enum executorch::aten::ScalarType;
    switch (type) {
    case Bool: return NPU_DTYPE_BOOL;
    case Byte: return NPU_DTYPE_UINT8;
    case Char: return NPU_DTYPE_INT8;
    case UInt16: return NPU_DTYPE_UINT16;
    case Short: return NPU_DTYPE_INT16;
    case UInt32: return NPU_DTYPE_UINT32;
    case Int: return NPU_DTYPE_INT32;
    case Long: return NPU_DTYPE_INT64;
    case Half: return NPU_DTYPE_FLOAT16;
    case BFloat16: return NPU_DTYPE_BFLOAT16;
    case Float: return NPU_DTYPE_FLOAT32;
    default: return std::nullopt;
    }
}

}  // namespace npu::et
