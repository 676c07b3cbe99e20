// SPDX-License-Identifier: MIT
#pragma once

#include "tools/npu/io/metadata.hpp"
#include "tools/npu/tensors.hpp"

namespace npu::cli {

enum class Length : std::uint8_t { OneValue, Any };

// The value of an input that takes samples, from a file of sound, or its values one after another.
// Silence fills the last.
Bytes from_sound(std::span<const std::byte> file, const Tensor& tensor,
                 const InputMetadata& metadata, Length length = Length::OneValue);

}  // namespace npu::cli
