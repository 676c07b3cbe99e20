// SPDX-License-Identifier: MIT
// An ONNX tensor as the mappings see it, and the array operations that they are written in.
//
// A value's axes need not be in the order of the graph's tensor that holds it. Transposing only
// changes that note, and the operations here work on the tensor as it lies wherever they can. So
// the result of a convolution, which the device gives with its channels last, reaches the next
// convolution unmoved, though ONNX has the channels first.
#pragma once

#include <string>
#include <vector>

#include "umd/import/onnx/builder.hpp"

namespace npu::umd::onnx {

class Value {
public:
    Value(Builder& builder, TensorId id);
    // Axis d of the value is axis order[d] of the tensor.
    Value(Builder& builder, TensorId id, Integers order);

    Builder& builder() const { return *builder_; }
    const Shape& shape() const { return shape_; }
    std::size_t rank() const { return shape_.size(); }
    std::int64_t count() const { return element_count(shape_); }
    DataType type() const { return builder_->tensor(id_).type; }
    bool is_constant() const { return builder_->tensor(id_).is_constant(); }
    bool is_fixed() const { return builder_->is_fixed(id_); }

    // The tensor as it lies.
    TensorId stored() const { return id_; }
    const Integers& order() const { return order_; }
    // Another tensor, whose axes lie as this one's do.
    Value laid_alike(TensorId id) const { return {*builder_, id, order_}; }
    // A tensor with its axes in the value's own order. This may add a transpose.
    TensorId tensor() const { return builder_->transpose(id_, order_); }

    // A constant's elements. These throw Unsupported if it is computed at run time.
    Integers integers() const;
    std::vector<float> reals() const;

    // A constant of this value's type, without dimensions.
    Value scalar(double number) const;
    // The same for an integer type, and exact beyond 2^53.
    Value whole(std::int64_t number) const;

private:
    const Tensor& known() const;

    Builder* builder_;
    TensorId id_;
    Integers order_;
    Shape shape_;
};

using Values = std::vector<Value>;

// The most entries of a table that a mapping computes.
inline constexpr std::int64_t kMaxTableEntries = 1 << 22;

// 0, 1, ..., count - 1. Throws Unsupported beyond kMaxTableEntries.
Integers sequence(std::int64_t count);
Integers inverse(const Integers& permutation);

Value integer_list(Builder& builder, const Integers& values);
Value real_list(Builder& builder, const std::vector<float>& values);

// A node whose inputs and output are in their own order. Its type is the first input's.
Value compute(std::string kind, const Values& inputs, Attributes attributes = {});
// A node that works on each element alone. Its inputs broadcast.
Value apply(std::string kind, const Values& inputs, Attributes attributes, DataType type);
// The same, of the last input's type.
Value apply(std::string kind, const Values& inputs, Attributes attributes = {});
Value compare(std::string kind, const Value& a, const Value& b);
Value select(const Value& condition, const Value& a, const Value& b);
Value cast(const Value& x, DataType type);
Value is_nan(const Value& x);
// Also true of -0.
Value has_sign_bit(const Value& x);

Value operator+(const Value& a, const Value& b);
Value operator-(const Value& a, const Value& b);
Value operator*(const Value& a, const Value& b);
Value operator/(const Value& a, const Value& b);
Value operator+(const Value& a, double b);
Value operator*(const Value& a, double b);
Value operator/(double a, const Value& b);

Value transposed(const Value& x, const Integers& permutation);
Value reshaped(const Value& x, const Shape& shape);
Value broadcast(const Value& x, const Shape& shape);
// A list, shaped to broadcast along one axis of a tensor of this rank.
Value along(const Value& list, std::size_t axis, std::size_t rank);
Value sliced(const Value& x, std::size_t axis, std::int64_t begin, std::int64_t count,
             std::int64_t step = 1);
Value joined(const Values& parts, std::size_t axis);
// The amounts are before and after each axis. `fill` is one element, or nothing for zeros.
Value padded(const Value& x, const Integers& amounts, const std::optional<Value>& fill = {});
// The indices are not negative.
Value gathered(const Value& x, std::size_t axis, const Value& indices);
// The reduced axes stay, with an extent of 1.
Value reduced(std::string kind, const Value& x, const Integers& axes, Attributes attributes = {});

}  // namespace npu::umd::onnx
