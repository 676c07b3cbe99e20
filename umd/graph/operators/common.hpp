// SPDX-License-Identifier: MIT
// The families of operators, and the predicates, constraints and attributes that they share.
#pragma once

#include <algorithm>
#include <initializer_list>

#include "umd/common/error.hpp"
#include "umd/graph/operator.hpp"
#include "umd/graph/shapes.hpp"

namespace npu::umd {

using namespace attribute;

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

using Specs = std::vector<AttributeSpec>;
// These, and the real bounds `min` and `max` of the result.
Specs bounded(Specs specs = {});
// `strides` and `padding` for a window on a picture, and these.
Specs sliding(Specs specs);
// Whether a NaN counts only if it comes `first`, loses to each number, or beats them all.
AttributeSpec nan_mode();

// One for each file here.
Operators activation_operators();
Operators arithmetic_operators();
Operators block_operators();
Operators control_operators();
Operators conversion_operators();
Operators indexing_operators();
Operators layout_operators();
Operators lstm_operators();
Operators matrix_operators();
Operators picture_operators();
Operators reduction_operators();

// And one for each of umd/graph/composites/.
Operators composite_arrays();
Operators composite_bits();
Operators composite_conversions();
Operators composite_detection();
Operators composite_integer_products();
Operators composite_layers();
Operators composite_mathematics();
Operators composite_pictures();
Operators composite_pooling();
Operators composite_products();
Operators composite_random();
Operators composite_recurrent();
Operators composite_resizing();
Operators composite_sampling();
Operators composite_scattering();
Operators composite_selection();
Operators composite_signals();
Operators composite_state_spaces();
Operators composite_transformers();
Operators composite_volumes();

inline Operator composite(std::string_view kind, std::string_view description, Arity inputs,
                          Specs attributes, Expansion expand) {
    return {kind, description, inputs, std::move(attributes), 0, nullptr, {}, nullptr, expand};
}

}  // namespace npu::umd
