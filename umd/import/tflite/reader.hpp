// SPDX-License-Identifier: MIT
#pragma once

#include "umd/import/source.hpp"

namespace npu::umd::tflite {

bool is_model(std::span<const std::byte> image);

// Verifies the file and reads its subgraphs. Throws InvalidModel if the file is damaged.
Source read_model(const SharedBytes& image);

// For a source that comes from elsewhere.
const Dialect& dialect();
std::string builtin_name(std::int32_t code);

// The schema's numbers for the types whose elements are stored several to a byte.
inline constexpr std::int64_t kInt4 = 17;
inline constexpr std::int64_t kInt2 = 19;
constexpr bool is_packed(std::int64_t type) {
    return type == kInt4 || type == kInt2;
}

}  // namespace npu::umd::tflite
