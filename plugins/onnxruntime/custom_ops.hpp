// SPDX-License-Identifier: MIT
// ONNX Runtime loads a model before it makes a provider, and refuses an operator that it has no
// schema for. These are the schemas of the user's kernels.
#pragma once

#include "plugins/onnxruntime/ort.hpp"

namespace npu::ort {

// For the kernels and the domains that the provider's options name. A second call does nothing.
void register_custom_ops(OrtSessionOptions* options);

}  // namespace npu::ort
