// SPDX-License-Identifier: MIT
// Sequences and optional values.
#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {

Mappers sequence_mappers() {
    return {};
}

}  // namespace npu::umd::onnx
