// SPDX-License-Identifier: MIT
// Products of plain integers, and of weights in blocks.
#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {

Mappers integer_mappers() {
    return {};
}

}  // namespace npu::umd::onnx
