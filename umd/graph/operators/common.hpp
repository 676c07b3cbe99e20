// SPDX-License-Identifier: MIT
// Predicates and constraints that several families of operators share.
#pragma once

#include <algorithm>
#include <initializer_list>

#include "umd/common/error.hpp"
#include "umd/graph/operator.hpp"
#include "umd/graph/shapes.hpp"

namespace npu::umd {

bool has_type(const Tensor& tensor, std::initializer_list<DataType> types);

bool is_real(const Tensor& tensor);
// uint8, int8 or int16 with one scale. For int16 the zero point is 0.
bool is_quantized(const Tensor& tensor);
// An integer type without quantization.
bool is_plain_integer(const Tensor& tensor);

// Whether the test holds for every input that is present, and for every output.
template <typename Test>
bool all_tensors(const NodeView& view, const Test& test) {
    const auto passes = [&](TensorId id) { return id == kNoTensor || test(view.graph.tensor(id)); };
    return std::ranges::all_of(view.node.inputs, passes) &&
           std::ranges::all_of(view.node.outputs, passes);
}

bool all_real(const NodeView& view);
bool all_one_type(const NodeView& view);
bool all_quantized(const NodeView& view);      // and of one type
bool all_plain_integer(const NodeView& view);  // and of one type

std::vector<Shape> same_shape(const NodeView& view);
std::vector<Shape> broadcast_inputs(const NodeView& view);

extern const Constraint kOneType;
extern const Constraint kFloatOnly;
extern const Constraint kFloatOrQuantized;
extern const Constraint kFloatOrInteger;
extern const Constraint kAnyNumbers;
extern const Constraint kNotEmpty;
extern const Constraint kOrderedBounds;
extern const Constraint kNanMayPropagate;
extern const Constraint kNanMode;

}  // namespace npu::umd
