// SPDX-License-Identifier: MIT
#pragma once

#include <ATen/core/Tensor.h>

namespace npu::pytorch {

// Copies between two tensors on the device, by a job or else by a fallback.
void copy_within_device(const at::Tensor& source, const at::Tensor& destination);

}  // namespace npu::pytorch
