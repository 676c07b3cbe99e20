// SPDX-License-Identifier: MIT
// The element types that ExecuTorch and the NPU have in common.
#pragma once

#include <executorch/runtime/core/exec_aten/exec_aten.h>
#include <npu/npu.h>

#include <optional>

namespace npu::et {

inline std::optional<npu_dtype> dtype_of(executorch::aten::ScalarType type) {
    using executorch::aten::ScalarType;
    switch (type) {
    case ScalarType::Bool: return NPU_DTYPE_BOOL;
    case ScalarType::Byte: return NPU_DTYPE_UINT8;
    case ScalarType::Char: return NPU_DTYPE_INT8;
    case ScalarType::UInt16: return NPU_DTYPE_UINT16;
    case ScalarType::Short: return NPU_DTYPE_INT16;
    case ScalarType::UInt32: return NPU_DTYPE_UINT32;
    case ScalarType::Int: return NPU_DTYPE_INT32;
    case ScalarType::Long: return NPU_DTYPE_INT64;
    case ScalarType::Half: return NPU_DTYPE_FLOAT16;
    case ScalarType::BFloat16: return NPU_DTYPE_BFLOAT16;
    case ScalarType::Float: return NPU_DTYPE_FLOAT32;
    default: return std::nullopt;
    }
}

}  // namespace npu::et
