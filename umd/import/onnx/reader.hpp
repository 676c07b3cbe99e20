// SPDX-License-Identifier: MIT
#pragma once

#include <span>

#include "umd/import/onnx/model.hpp"

namespace npu::umd::onnx {

// The format has no signature, so this goes by the way in which writers begin a model.
bool is_model(std::span<const std::byte> file);

// Throws InvalidModel if the encoding is damaged. Raw tensors keep pointing into `image`.
Model read_model(const SharedBytes& image);

}  // namespace npu::umd::onnx
