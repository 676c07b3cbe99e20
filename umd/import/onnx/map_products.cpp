// SPDX-License-Identifier: MIT
// Einsum and its kin.
#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {

Mappers product_mappers() {
    return {};
}

}  // namespace npu::umd::onnx
