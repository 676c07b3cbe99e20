// SPDX-License-Identifier: MIT
// Operators that list each tensor with its scale and zero point.
#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {

Mappers qlinear_mappers() {
    return {};
}

}  // namespace npu::umd::onnx
