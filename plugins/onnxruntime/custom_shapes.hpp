// SPDX-License-Identifier: MIT
// Tells ONNX Runtime the shapes of a custom operator's outputs, from its kernel's declaration.
#pragma once

#include "plugins/kit/kernel_files.hpp"
#include "plugins/onnxruntime/ort.hpp"

namespace npu::ort {

// UNDEFINED for a kernel's "any".
ONNXTensorElementDataType onnx_type(npu_dtype type);

// Says nothing if the inputs' ranks are unknown or wrong. The provider judges the node later.
void infer_shapes(const kit::KernelFiles& files, const npu_kernel_info& kernel,
                  OrtShapeInferContext* context);

}  // namespace npu::ort
