// SPDX-License-Identifier: MIT
// What the mappings of operators on plain integers, which are told their scales, share.
#pragma once

#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {

// An input whose type may be one of narrow.hpp's.
struct Codes {
    Value bytes;        // [..., bytes], as BlockWeights has them
    std::int64_t bits;  // for any other type, 8
    Shape shape;
};
Codes codes_of(const Mapping& m, std::size_t index);
// The same with a byte for each element, or nothing if it is left out.
Value integer_input(const Mapping& m, std::size_t index);

// The real values of an input that is followed by its scales and its zero points.
Value real_input(const Mapping& m, std::size_t index, std::int64_t axis = 0);
// By the scale that is this input, and the zero point after it. Without that, the type is `type`.
Value quantized_output(const Mapping& m, const Value& real, std::size_t index, DataType type);

// The exact sums of a product, for zero points in ONNX's shapes.
Value integer_matmul(const Value& a, const Value& b, const Value& a_zeros, const Value& b_zeros);

}  // namespace npu::umd::onnx
