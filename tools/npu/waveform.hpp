// SPDX-License-Identifier: MIT
#pragma once

#include "tools/npu/io/metadata.hpp"
#include "tools/npu/tensors.hpp"

namespace npu::cli {

// The value of an input that takes samples, from a file of sound. Silence follows a short one.
Bytes from_sound(std::span<const std::byte> file, const Tensor& tensor,
                 const InputMetadata& metadata);

}  // namespace npu::cli
