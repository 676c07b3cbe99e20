// SPDX-License-Identifier: MIT
#include "umd/import/onnx/value.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "umd/common/error.hpp"
#include "umd/graph/elements.hpp"
#include "umd/graph/shapes.hpp"

namespace npu::umd::onnx {
namespace {

// The order that moves the fewest elements at run time. In a tie, one that was chosen wins.
Integers common_order(const Values& inputs) {
    const std::size_t rank = std::ranges::max(inputs, {}, &Value::rank).rank();
    const Value leader = std::ranges::max(inputs, {}, [](const Value& x) {
        return std::tuple(!x.is_fixed(), x.count(), !std::ranges::is_sorted(x.order()));
    });
    return leader.rank() == rank ? leader.order() : sequence(static_cast<std::int64_t>(rank));
}

// Tensors that hold the inputs in this order, and broadcast as the inputs do.
std::vector<TensorId> laid_out(const Values& inputs, const Integers& order) {
    std::vector<TensorId> ids;
    for (const Value& x : inputs) {
        if (x.rank() == 0 || std::ranges::is_sorted(order)) {
            ids.push_back(x.tensor());
        } else {
            const Shape full = concatenated(Shape(order.size() - x.rank(), 1), x.shape());
            ids.push_back(transposed(reshaped(x, full), inverse(order)).tensor());
        }
    }
    return ids;
}

Value on_stored(std::string kind, const Value& x, Attributes attributes,
                const std::optional<Value>& second = {}) {
    std::vector<TensorId> ids{x.stored()};
    if (second) {
        ids.push_back(second->tensor());
    }
    return x.laid_alike(x.builder().add(std::move(kind), ids, std::move(attributes), x.type()));
}

}  // namespace

Value::Value(Builder& builder, TensorId id)
    : Value(builder, id, sequence(std::ssize(builder.tensor(id).shape))) {}

Value::Value(Builder& builder, TensorId id, Integers order)
    : builder_(&builder),
      id_(id),
      order_(std::move(order)),
      shape_(permuted(builder.tensor(id).shape, order_)) {}

const Tensor& Value::known() const {
    const Tensor& own = builder_->tensor(tensor());
    if (!own.is_constant()) {
        fail(ErrorKind::Unsupported, "it needs a value that is known only at run time");
    }
    return own;
}

Integers Value::integers() const {
    if (is_float(type())) {
        fail(ErrorKind::InvalidModel, "it has {} in place of integers", name_of(type()));
    }
    return integer_values(known());
}

std::vector<float> Value::reals() const {
    return real_values(known());
}

Value Value::scalar(double number) const {
    if (!is_float(type())) {
        return whole(static_cast<std::int64_t>(number));
    }
    const std::vector values{static_cast<float>(number)};
    return {*builder_, builder_->constant(type(), {}, pack_reals(type(), values))};
}

Value Value::whole(std::int64_t number) const {
    return {*builder_, builder_->constant(type(), {}, pack_integers(type(), Integers{number}))};
}

Integers sequence(std::int64_t count) {
    if (count > kMaxTableEntries) {
        fail(ErrorKind::Unsupported, "it needs a table of {} entries, and the limit is {}", count,
             kMaxTableEntries);
    }
    Integers values(std::max<std::int64_t>(count, 0));
    std::iota(values.begin(), values.end(), 0);
    return values;
}

Integers inverse(const Integers& permutation) {
    Integers result(permutation.size());
    for (std::size_t d = 0; d < permutation.size(); ++d) {
        result[permutation[d]] = static_cast<std::int64_t>(d);
    }
    return result;
}

Value integer_list(Builder& builder, const Integers& values) {
    return {builder, builder.table(DataType::Int64, pack_integers(DataType::Int64, values))};
}

Value real_list(Builder& builder, const std::vector<float>& values) {
    return {builder, builder.table(DataType::Float32, pack_reals(DataType::Float32, values))};
}

Value compute(std::string kind, const Values& inputs, Attributes attributes) {
    Builder& builder = inputs[0].builder();
    return {builder, builder.add(std::move(kind), laid_out(inputs, {}), std::move(attributes),
                                 inputs[0].type())};
}

Value apply(std::string kind, const Values& inputs, Attributes attributes, DataType type) {
    // Checked here, so that a complaint has the shapes as the model does.
    Shape shape;
    for (const Value& x : inputs) {
        shape = broadcast_shapes(shape, x.shape());
    }
    Builder& builder = inputs[0].builder();
    const Integers order = common_order(inputs);
    return {builder,
            builder.add(std::move(kind), laid_out(inputs, order), std::move(attributes), type),
            order};
}

Value apply(std::string kind, const Values& inputs, Attributes attributes) {
    return apply(std::move(kind), inputs, std::move(attributes), inputs.back().type());
}

Value compare(std::string kind, const Value& a, const Value& b) {
    return apply(std::move(kind), {a, b}, {}, DataType::Bool);
}

Value select(const Value& condition, const Value& a, const Value& b) {
    return apply("select", {condition, a, b});
}

Value cast(const Value& x, DataType type) {
    return x.type() == type ? x : apply("cast", {x}, {}, type);
}

Value is_nan(const Value& x) {
    return compare("not_equal", x, x);
}

// A zero's sign shows in its reciprocal.
Value has_sign_bit(const Value& x) {
    return compare("less", x + 1 / x, x.scalar(0));
}

Value operator+(const Value& a, const Value& b) {
    return apply("add", {a, b}, {}, a.type());
}

Value operator-(const Value& a, const Value& b) {
    return apply("sub", {a, b}, {}, a.type());
}

Value operator*(const Value& a, const Value& b) {
    return apply("mul", {a, b}, {}, a.type());
}

Value operator/(const Value& a, const Value& b) {
    return apply("div", {a, b}, {}, a.type());
}

Value operator+(const Value& a, double b) {
    return a + a.scalar(b);
}

Value operator*(const Value& a, double b) {
    return b == 1 ? a : a * a.scalar(b);
}

Value operator/(double a, const Value& b) {
    return b.scalar(a) / b;
}

Value transposed(const Value& x, const Integers& permutation) {
    return {x.builder(), x.stored(), permuted(x.order(), permutation)};
}

Value reshaped(const Value& x, const Shape& shape) {
    return x.shape() == shape ? x : compute("reshape", {x}, {{"shape", shape}});
}

Value broadcast(const Value& x, const Shape& shape) {
    return x.shape() == shape ? x : compute("broadcast", {x}, {{"shape", shape}});
}

Value along(const Value& list, std::size_t axis, std::size_t rank) {
    Shape shape(rank, 1);
    shape[resolve_axis(static_cast<std::int64_t>(axis), rank)] = list.count();
    return reshaped(list, shape);
}

Value sliced(const Value& x, std::size_t axis, std::int64_t begin, std::int64_t count,
             std::int64_t step) {
    if (begin == 0 && count == x.shape()[axis] && step == 1) {
        return x;
    }
    Shape shape = x.builder().tensor(x.stored()).shape;
    Integers begins(x.rank(), 0);
    Integers steps(x.rank(), 1);
    const std::int64_t at = x.order()[axis];
    shape[at] = count;
    begins[at] = count == 0 ? 0 : begin;
    steps[at] = count > 1 ? step : 1;
    return on_stored("slice", x, {{"begin", begins}, {"shape", shape}, {"steps", steps}});
}

Value joined(const Values& parts, std::size_t axis) {
    const Value& first = parts[0];
    if (std::ranges::count(parts, first.rank(), &Value::rank) != std::ssize(parts)) {
        fail(ErrorKind::InvalidModel, "its inputs differ in rank");
    }
    if (parts.size() == 1) {
        return first;
    }
    const Integers order = common_order(parts);
    Builder& builder = first.builder();
    return {builder,
            builder.add("concat", laid_out(parts, order), {{"axis", order[axis]}}, first.type()),
            order};
}

Value padded(const Value& x, const Integers& amounts, const std::optional<Value>& fill) {
    if (std::ranges::count(amounts, 0) == std::ssize(amounts)) {
        return x;
    }
    Integers padding(amounts.size());
    for (std::size_t i = 0; i < amounts.size(); ++i) {
        padding[2 * x.order()[i / 2] + i % 2] = amounts[i];
    }
    return on_stored("pad", x, {{"padding", padding}}, fill);
}

Value gathered(const Value& x, std::size_t axis, const Value& indices) {
    if (indices.rank() == 1) {
        return on_stored("gather", x, {{"axis", x.order()[axis]}}, indices);
    }
    return compute("gather", {x, indices}, {{"axis", static_cast<std::int64_t>(axis)}});
}

Value reduced(std::string kind, const Value& x, const Integers& axes, Attributes attributes) {
    Integers stored;
    for (const std::int64_t axis : axes) {
        stored.push_back(x.order()[resolve_axis(axis, x.rank())]);
    }
    attributes.set("axes", stored);
    attributes.set("keep_dims", 1);
    return axes.empty() ? x : on_stored(std::move(kind), x, std::move(attributes));
}

}  // namespace npu::umd::onnx
