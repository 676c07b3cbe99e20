// SPDX-License-Identifier: MIT
// Random numbers.
#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {

Mappers random_mappers() {
    return {};
}

}  // namespace npu::umd::onnx
