// SPDX-License-Identifier: MIT
// Pools.
#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {

Mappers pooling_mappers() {
    return {};
}

}  // namespace npu::umd::onnx
