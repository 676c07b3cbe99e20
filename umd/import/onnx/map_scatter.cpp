// SPDX-License-Identifier: MIT
// Operators that write to places that indices choose.
#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {

Mappers scatter_mappers() {
    return {};
}

}  // namespace npu::umd::onnx
