// SPDX-License-Identifier: MIT
// The translation of each ggml operator. One that the device cannot run throws Unsupported.
#pragma once

#include <utility>

#include "plugins/ggml/builder.hpp"

namespace npu::ggml {

// elementwise.cpp
void binary(Builder& b, const ggml_tensor& node);
void scale(Builder& b, const ggml_tensor& node);
void unary(Builder& b, const ggml_tensor& node);
void gated_unit(Builder& b, const ggml_tensor& node);
void normalize(Builder& b, const ggml_tensor& node);
void copy(Builder& b, const ggml_tensor& node);

// ggml repeats `part` to fill `whole`. This splits their axes until broadcasting does that.
std::pair<Layout, Layout> for_repeating(Layout whole, Layout part);

// matrix.cpp
void multiply_matrices(Builder& b, const ggml_tensor& node);
void get_rows(Builder& b, const ggml_tensor& node);
void set_rows(Builder& b, const ggml_tensor& node);

// rope.cpp
void rope(Builder& b, const ggml_tensor& node);

// sorting.cpp
void rank(Builder& b, const ggml_tensor& node);

// attention.cpp
void softmax(Builder& b, const ggml_tensor& node);
void attention(Builder& b, const ggml_tensor& node);

}  // namespace npu::ggml
