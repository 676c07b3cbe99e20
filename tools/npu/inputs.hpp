// SPDX-License-Identifier: MIT
#pragma once

#include <string>

#include "tools/npu/commands/commands.hpp"
#include "tools/npu/tensors.hpp"

namespace npu::cli {

// The value of `tensor` from a picture, an .npy file or raw bytes.
Bytes read_input(const std::string& path, const Tensor& tensor, const PixelScale& scale);

// The same values for the same seed. Wide integers are zero, since they are often indices.
std::vector<Bytes> random_inputs(const std::vector<Tensor>& tensors, unsigned seed);

}  // namespace npu::cli
