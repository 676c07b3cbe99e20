// SPDX-License-Identifier: MIT
// Tensors whose elements the graph has no type for: block-quantized ones, and 8-bit floats. A KV
// cache is one, and nodes read and write any view of it. These functions also take plain tensors.
#pragma once

#include <vector>

#include "plugins/ggml/block_types.hpp"
#include "plugins/ggml/builder.hpp"

namespace npu::ggml {

// encoded.cpp

// Where the tensor's numbers are: in memory, or in a value that is decoded here.
Layout numbers_of(Builder& b, const ggml_tensor& tensor);
// The same for the first rows of each matrix.
Layout numbers_of(Builder& b, const ggml_tensor& tensor, std::int64_t rows);
// Some rows of each matrix, as numbers. The indices are [ne3, ne2, rows]. For a tensor with one
// matrix along either of those axes they may have more, and otherwise they may have one.
Value pick_rows(Builder& b, const ggml_tensor& tensor, const Value& indices);

// Gives the node its result, as `Builder::finish` does.
void finish_numbers(Builder& b, const ggml_tensor& node, const Value& value);
// Replaces those rows of the node's own memory.
void put_rows(Builder& b, const ggml_tensor& node, const Value& indices, const Value& rows);

bool is_float8(const ggml_tensor& tensor);
// Those of the tensor's root. Throws if the device lacks the type.
Panels panels_of(const ggml_tensor& tensor);
// The bytes of the root's panels, as a dense tensor.
Value read_panels(Builder& b, const ggml_tensor& tensor, const Shape& shape);
std::vector<Attribute> attributes_of(npu_block_format format);

// quantize.cpp, which rounds as ggml's CPU backend does

struct Blocks {
    Values factors;  // fp16 [blocks, 1]: the scales, and any offsets
    Value codes;     // uint8 [blocks, rows of codes, lane bytes]
};
// Of fp32 [blocks, 32].
Blocks quantize(Builder& b, const Value& x, ggml_type type, npu_block_format format);

Value dequantize(Builder& b, const Blocks& blocks, npu_block_format format);

// Between fp32 and the bytes of floats with four bits of exponent and three of fraction.
Value to_float8(Builder& b, const Value& x);
Value from_float8(Builder& b, const Value& bytes);

}  // namespace npu::ggml
