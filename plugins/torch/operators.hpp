// SPDX-License-Identifier: MIT
#pragma once

#include <ATen/core/Tensor.h>

namespace npu::pytorch {

// Copies between two tensors on the device by a job. If the device cannot, it reports a fallback
// and returns false.
bool copy_on_device(const at::Tensor& source, const at::Tensor& destination);

}  // namespace npu::pytorch
