// SPDX-License-Identifier: MIT
// ONNX Runtime's fused layers.
#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {

Mappers fused_mappers() {
    return {};
}

}  // namespace npu::umd::onnx
