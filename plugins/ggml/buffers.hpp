// SPDX-License-Identifier: MIT
// ggml's buffers in device memory.
#pragma once

#include <npu/npu.h>

#include "plugins/ggml/ggml.hpp"

namespace npu::ggml {

ggml_backend_buffer_type make_buffer_type(ggml_backend_dev_t device);

// Where a tensor that is no view lies. Throws if that is not on the device.
npu_binding binding_of(const ggml_tensor& root);

}  // namespace npu::ggml
