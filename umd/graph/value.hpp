// SPDX-License-Identifier: MIT
// A tensor of a graph that is being built, and the array operations in which mappings, expansions
// and rewrite rules are written. Each throws, with a reason, if its operands do not fit together.
#pragma once

#include <cmath>
#include <optional>
#include <string_view>
#include <vector>

#include "umd/graph/graph.hpp"

namespace npu::umd {

class Builder;

class Value {
public:
    Value() = default;  // an optional input that is left out
    Value(Builder& builder, TensorId id) : builder_(&builder), id_(id) {}
    explicit operator bool() const { return id_ != kNoTensor; }

    Builder& builder() const { return *builder_; }
    TensorId id() const { return id_; }
    const Tensor& tensor() const;
    const Shape& shape() const { return tensor().shape; }
    std::size_t rank() const { return shape().size(); }
    std::int64_t count() const { return element_count(shape()); }
    DataType type() const { return tensor().type; }
    const Quantization& quantization() const { return tensor().quantization; }

    // Whether it depends on constants alone. Asking is free.
    bool is_fixed() const;
    // Whether its elements can be had now. Asking works them out.
    bool is_known() const;
    // These throw Unsupported unless it is known.
    Integers integers() const;
    std::vector<float> reals() const;

    // The node that computes it, if that would give the same here and now: one that reads a state
    // would not. Null if there is none, or if it is not of this kind.
    const Node* source(std::string_view kind = {}) const;

    // A constant of this value's type, without dimensions.
    Value scalar(double number) const;
    // The same for an integer type, and exact beyond 2^53.
    Value whole(std::int64_t number) const;

private:
    Builder* builder_ = nullptr;
    TensorId id_ = kNoTensor;
};
using Values = std::vector<Value>;

// The first result of a new node. `npu ops` lists the kinds.
Value apply(std::string_view kind, const Values& inputs, Attributes attributes = {},
            const std::optional<Encoding>& result = {});

Value select(const Value& condition, const Value& a, const Value& b);
Value clamped(const Value& x, double low, double high = HUGE_VAL);
Value is_nan(const Value& x);

// The result has the left operand's type.
Value operator+(const Value& a, const Value& b);
Value operator-(const Value& a, const Value& b);
Value operator*(const Value& a, const Value& b);
Value operator/(const Value& a, const Value& b);
Value operator+(const Value& a, double b);
Value operator*(const Value& a, double b);
Value operator/(double a, const Value& b);

// Those that follow add nothing if nothing would change.
Value cast(const Value& x, DataType type);
// A float as fp32, so that a formula of several steps rounds to a 16-bit type only once.
Value widened(const Value& x);
// The same stored values, standing for other real ones.
Value relabelled(const Value& x, const Quantization& quantization);

Value reshaped(const Value& x, const Shape& shape);
Value broadcast(const Value& x, const Shape& shape);
// A list, shaped to broadcast along one axis of a tensor of this rank.
Value along(const Value& list, std::size_t axis, std::size_t rank);
Value transposed(const Value& x, const Integers& permutation);
Value swapped(const Value& x, std::int64_t a = -2, std::int64_t b = -1);
Value sliced(const Value& x, std::size_t axis, std::int64_t begin, std::int64_t count,
             std::int64_t step = 1);
Value reversed(const Value& x, std::size_t axis);
Value joined(const Values& parts, std::size_t axis);
// The amounts are before and after each axis. `fill` is one element, or left out for zeros.
Value padded(const Value& x, const Integers& amounts, const Value& fill = {});
// The indices are not negative.
Value gathered(const Value& x, std::size_t axis, const Value& indices);
// The reduced axes stay, with an extent of 1.
Value reduced(std::string_view kind, const Value& x, const Integers& axes,
              Attributes attributes = {});

}  // namespace npu::umd
