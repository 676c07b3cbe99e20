// SPDX-License-Identifier: MIT
// Reading and writing single elements of any type, on the host.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "umd/graph/graph.hpp"

namespace npu::umd {

// Stored values: quantization plays no part.
std::int64_t load_integer(DataType integer_type, const std::byte* element);
float load_real(DataType type, const std::byte* element);
void store_integer(DataType integer_type, std::byte* element, std::int64_t value);  // wraps
void store_real(DataType float_type, std::byte* element, float value);  // rounds to nearest even

// All the elements of a constant.
Integers integer_values(const Tensor& constant);
// Here quantized values are turned into real ones.
std::vector<float> real_values(const TensorInfo& info, std::span<const std::byte> data);
inline std::vector<float> real_values(const Tensor& constant) {
    return real_values(constant, constant.data.bytes);
}

SharedBytes pack_integers(DataType integer_type, std::span<const std::int64_t> values);
SharedBytes pack_reals(DataType float_type, std::span<const float> values);

}  // namespace npu::umd
