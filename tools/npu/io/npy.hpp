// SPDX-License-Identifier: MIT
// NumPy's .npy format.
#pragma once

#include <string>

#include "tools/npu/tensors.hpp"

namespace npu::cli {

struct Array {
    std::string type;  // NumPy's name for it
    char kind;         // as in TypeTraits
    Shape shape;
    Bytes values;  // row-major and little-endian, whatever the file's order
};

bool is_npy(std::span<const std::byte> file);
Array parse_npy(std::span<const std::byte> file);
std::string format_npy(const Tensor& tensor, const Bytes& values);

}  // namespace npu::cli
