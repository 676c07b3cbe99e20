// SPDX-License-Identifier: MIT
// Weights as ONNX and TFLite quantize them in blocks: small integer codes, with a scale for each
// run of them along a row. They stay that small on the device, and the arithmetic is fp32's.
#pragma once

#include "umd/graph/value.hpp"

namespace npu::umd {

// Weight [n][k] is (its code - zero_points[n][k / block]) * scales[n][k / block].
struct BlockWeights {
    // [N, bytes]: int8 for signed codes, and uint8 for unsigned. A byte's first code is in its low
    // bits. Codes of 8 bits that 4 could hold are packed for the device.
    Value codes;
    Value scales;       // [N, blocks], of any float type
    Value zero_points;  // likewise, of any type. Without them, the middle of the codes' range.
    std::int64_t bits;  // 2, 4 or 8
    std::int64_t block;
    std::int64_t depth;  // K
};

// x [..., K] times the weights, plus a bias for each of the N results.
Value block_product(const Value& x, const BlockWeights& weights, const Value& bias = {},
                    DataType result = DataType::Float32);

// The rows at indices that are not negative. Here N may stand for several axes.
Value block_rows(const BlockWeights& weights, const Value& indices, std::size_t axis = 0,
                 DataType result = DataType::Float32);
Value dequantized(const BlockWeights& weights, DataType result = DataType::Float32);

// The operands of a `dequantize_blocks` node.
BlockWeights block_weights_of(Builder& builder, const Node& node);

// The first `count` codes of each row, a byte each. They must be known.
Value unpacked(const Value& codes, std::int64_t bits, std::int64_t count);

}  // namespace npu::umd
