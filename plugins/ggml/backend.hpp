// SPDX-License-Identifier: MIT
// A ggml backend: a queue on the device, which runs each graph as one job.
#pragma once

#include "plugins/ggml/ggml.hpp"

namespace npu::ggml {

// Null if that fails, which the log explains.
ggml_backend_t create_backend(ggml_backend_dev_t device);

}  // namespace npu::ggml
