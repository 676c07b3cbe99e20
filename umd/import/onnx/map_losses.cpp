// SPDX-License-Identifier: MIT
// Losses.
#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {

Mappers loss_mappers() {
    return {};
}

}  // namespace npu::umd::onnx
