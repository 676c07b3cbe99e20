// SPDX-License-Identifier: MIT
// The translation of each ggml operator. One that the device cannot run throws Unsupported.
#pragma once

#include <utility>

#include "plugins/ggml/builder.hpp"

namespace npu::ggml {

// elementwise.cpp
void binary(Builder& b, const ggml_tensor& node);
void scale(Builder& b, const ggml_tensor& node);
void clamp(Builder& b, const ggml_tensor& node);
void copy(Builder& b, const ggml_tensor& node);

// ggml repeats `part` to fill `whole`. This splits their axes until broadcasting does that.
std::pair<Layout, Layout> for_repeating(Layout whole, Layout part);

// functions.cpp
void function(Builder& b, const ggml_tensor& node);
void unary(Builder& b, const ggml_tensor& node);
void gated_unit(Builder& b, const ggml_tensor& node);

// reductions.cpp
void normalize(Builder& b, const ggml_tensor& node);
void normalize_groups(Builder& b, const ggml_tensor& node);
void reduce(Builder& b, const ggml_tensor& node);
void cumulative_sum(Builder& b, const ggml_tensor& node);
void pool(Builder& b, const ggml_tensor& node);

// arrays.cpp
void repeat(Builder& b, const ggml_tensor& node);
void concatenate(Builder& b, const ggml_tensor& node);
void fill(Builder& b, const ggml_tensor& node);
void range(Builder& b, const ggml_tensor& node);
void triangle(Builder& b, const ggml_tensor& node);
void diagonal(Builder& b, const ggml_tensor& node);
void roll(Builder& b, const ggml_tensor& node);
void update_window(Builder& b, const ggml_tensor& node);

// recurrent.cpp
void short_convolution(Builder& b, const ggml_tensor& node);
void selective_scan(Builder& b, const ggml_tensor& node);
void gated_delta_net(Builder& b, const ggml_tensor& node);
void linear_attention(Builder& b, const ggml_tensor& node);
void rwkv7(Builder& b, const ggml_tensor& node);

// matrix.cpp
void multiply_matrices(Builder& b, const ggml_tensor& node);
void multiply_by_experts(Builder& b, const ggml_tensor& node);
void add_expert_biases(Builder& b, const ggml_tensor& node);
void get_rows(Builder& b, const ggml_tensor& node);
void set_rows(Builder& b, const ggml_tensor& node);

// rope.cpp
void rope(Builder& b, const ggml_tensor& node);

// sorting.cpp
void rank(Builder& b, const ggml_tensor& node);
void find_greatest(Builder& b, const ggml_tensor& node);

// attention.cpp
void softmax(Builder& b, const ggml_tensor& node);
void attention(Builder& b, const ggml_tensor& node);

}  // namespace npu::ggml
