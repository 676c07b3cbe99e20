// SPDX-License-Identifier: MIT
// ONNX's integers of fewer than 8 bits. The graph has no such types, so only the mappers that
// expect them can read them, and only if they are constants.
#pragma once

#include <cstdint>

namespace npu::umd::onnx {

// For a value of TensorProto.DataType: 4, 2, or for any other type 0.
constexpr std::int64_t narrow_bits(std::int64_t type) {
    return type == 21 || type == 22 ? 4 : type == 25 || type == 26 ? 2 : 0;
}

constexpr bool is_signed_narrow(std::int64_t type) {
    return type == 22 || type == 26;
}

}  // namespace npu::umd::onnx
