// SPDX-License-Identifier: MIT
// A copy of LiteRT's operators, which it shows only while it applies a delegate.
#pragma once

#include <tensorflow/lite/builtin_ops.h>
#include <tensorflow/lite/core/c/common.h>

#include <cstdint>
#include <cstring>
#include <memory>
#include <npu/source.hpp>
#include <span>
#include <vector>

#include "plugins/litert/later.hpp"

namespace npu::litert {

using Indices = std::vector<int>;  // of tensors or of nodes, as LiteRT numbers them
using Shape = std::vector<int>;

// Subgraph N is body N + 1.
struct Operator : SourceOperator {
    int node = 0;
    std::vector<Shape> declared_shapes;  // of the outputs, which preparing a kernel overwrites
};

// The operators of the execution plan, in order.
std::vector<Operator> read_operators(TfLiteContext& context);

// Null unless the tensor is quantized in blocks of a row, with no zero points.
const TfLiteBlockwiseQuantization* blocks_of(const TfLiteContext& context, int index);

// Empty for null.
std::vector<int> to_vector(const TfLiteIntArray* array);

struct FreeArray {
    void operator()(TfLiteIntArray* array) const;
};
using IntArray = std::unique_ptr<TfLiteIntArray, FreeArray>;

// An array that LiteRT can take over.
IntArray to_array(std::span<const int> values);

// Later releases have values that our headers' enumerations cannot hold.
template <typename Enum>
int number_of(const Enum& value) {
    int number = 0;
    static_assert(sizeof value == sizeof number);
    std::memcpy(&number, &value, sizeof number);
    return number;
}

inline bool is_constant(const TfLiteTensor& tensor) {
    return tensor.allocation_type == kTfLiteMmapRo;
}

inline bool is_resource(const TfLiteTensor& tensor) {
    return number_of(tensor.type) == kTfLiteResource;
}

// Throws if a call into LiteRT failed.
void require(TfLiteStatus status, const char* action);

}  // namespace npu::litert
