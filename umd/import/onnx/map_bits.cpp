// SPDX-License-Identifier: MIT
// Operators on bits.
#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {

Mappers bit_mappers() {
    return {};
}

}  // namespace npu::umd::onnx
