// SPDX-License-Identifier: MIT
// Operators on the patches of a picture.
#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {

Mappers patch_mappers() {
    return {};
}

}  // namespace npu::umd::onnx
