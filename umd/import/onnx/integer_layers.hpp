// SPDX-License-Identifier: MIT
// A quantized ONNX model states each layer in floats, between a DequantizeLinear and a
// QuantizeLinear. The layer is mapped like any other. At the QuantizeLinear it is then built again
// on the integers, and the float nodes are left unused.
#pragma once

#include <optional>

#include "umd/import/onnx/builder.hpp"

namespace npu::umd::onnx {

// A tensor of this type and quantization that is within one step of the float tensor `real`, and is
// computed from quantized tensors alone. Nothing if the device has no operators for that.
std::optional<TensorId> computed_on_integers(Builder& builder, TensorId real, DataType type,
                                             const Quantization& quantization);

}  // namespace npu::umd::onnx
