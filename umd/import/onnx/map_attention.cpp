// SPDX-License-Identifier: MIT
// Attention, and positions for it.
#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {

Mappers attention_mappers() {
    return {};
}

}  // namespace npu::umd::onnx
