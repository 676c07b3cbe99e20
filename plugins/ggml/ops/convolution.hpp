// SPDX-License-Identifier: MIT
// What ggml builds its convolutions from, besides a matrix product.
#pragma once

#include "plugins/ggml/builder.hpp"

namespace npu::ggml {

void unfold(Builder& b, const ggml_tensor& node);
void pad(Builder& b, const ggml_tensor& node);
void pad_by_reflection(Builder& b, const ggml_tensor& node);

}  // namespace npu::ggml
