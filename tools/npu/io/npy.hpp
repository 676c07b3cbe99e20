// SPDX-License-Identifier: MIT
// NumPy's .npy format.
#pragma once

#include <optional>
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

struct StoredArray {
    Array array;  // without its values
    std::size_t offset;
};
// From the start of a file. Nothing unless it has the values just as an Array would.
std::optional<StoredArray> find_npy_values(std::span<const std::byte> start,
                                           std::uint64_t file_size);

std::string format_npy(const Tensor& tensor, const Bytes& values);

}  // namespace npu::cli
