// SPDX-License-Identifier: MIT
#include "umd/graph/value.hpp"

#include <algorithm>

#include "umd/common/error.hpp"
#include "umd/graph/builder.hpp"
#include "umd/graph/elements.hpp"
#include "umd/graph/shapes.hpp"

namespace npu::umd {

namespace {

const Tensor& known(const Value& x) {
    if (!x.is_known()) {
        fail(ErrorKind::Unsupported, "it needs a value that is known only at run time");
    }
    return x.tensor();
}

}  // namespace

const Tensor& Value::tensor() const {
    return builder_->graph_.tensor(id_);
}

bool Value::is_fixed() const {
    return builder_->origins_[id_].is_fixed;
}

bool Value::is_known() const {
    return builder_->evaluate(id_);
}

Integers Value::integers() const {
    expect(!is_float(type()), "it has {} in place of integers", name_of(type()));
    return integer_values(known(*this));
}

std::vector<float> Value::reals() const {
    return real_values(known(*this));
}

const Node* Value::source(std::string_view kind) const {
    const auto& writer = builder_->origins_[id_].writer;
    const bool matches = writer && (kind.empty() || (*writer)->kind == kind);
    return matches && !NodeView{builder_->graph_, **writer}.reads_state() ? &**writer : nullptr;
}

Value Value::scalar(double number) const {
    if (!is_float(type())) {
        return whole(static_cast<std::int64_t>(number));
    }
    const std::vector values{static_cast<float>(number)};
    return builder_->constant(type(), {}, pack_reals(type(), values));
}

Value Value::whole(std::int64_t number) const {
    return builder_->constant(type(), {}, pack_integers(type(), Integers{number}));
}

Value apply(std::string_view kind, const Values& inputs, Attributes attributes,
            const std::optional<Encoding>& result) {
    return inputs[0].builder().add(kind, inputs, std::move(attributes),
                                   result ? std::vector{*result} : std::vector<Encoding>())[0];
}

Value select(const Value& condition, const Value& a, const Value& b) {
    return apply("select", {condition, a, b});
}

Value clamped(const Value& x, double low, double high) {
    return apply("clamp", {x}, {{"min", low}, {"max", high}});
}

Value is_nan(const Value& x) {
    return apply("not_equal", {x, x});
}

Value operator+(const Value& a, const Value& b) {
    return apply("add", {a, b});
}

Value operator-(const Value& a, const Value& b) {
    return apply("sub", {a, b});
}

Value operator*(const Value& a, const Value& b) {
    return apply("mul", {a, b});
}

Value operator/(const Value& a, const Value& b) {
    return apply("div", {a, b});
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

Value cast(const Value& x, DataType type) {
    return x.type() == type ? x : apply("cast", {x}, {}, type);
}

Value widened(const Value& x) {
    refuse_if(!is_float(x.type()), name_of(x.type()));
    return cast(x, DataType::Float32);
}

Value relabelled(const Value& x, const Quantization& quantization) {
    return x.quantization() == quantization
               ? x
               : apply("reshape", {x}, {{"shape", x.shape()}}, Encoding(x.type(), quantization));
}

Value reshaped(const Value& x, const Shape& shape) {
    return x.shape() == shape ? x : apply("reshape", {x}, {{"shape", shape}});
}

Value broadcast(const Value& x, const Shape& shape) {
    return x.shape() == shape ? x : apply("broadcast", {x}, {{"shape", shape}});
}

Value along(const Value& list, std::size_t axis, std::size_t rank) {
    Shape shape(rank, 1);
    shape[resolve_axis(static_cast<std::int64_t>(axis), rank)] = list.count();
    return reshaped(list, shape);
}

Value transposed(const Value& x, const Integers& permutation) {
    return permutation == sequence(std::ssize(x.shape()))
               ? x
               : apply("transpose", {x}, {{"permutation", permutation}});
}

Value swapped(const Value& x, std::int64_t a, std::int64_t b) {
    Integers axes = sequence(std::ssize(x.shape()));
    std::swap(axes[resolve_axis(a, x.rank())], axes[resolve_axis(b, x.rank())]);
    return transposed(x, axes);
}

Value sliced(const Value& x, std::size_t axis, std::int64_t begin, std::int64_t count,
             std::int64_t step) {
    if (begin == 0 && count == x.shape()[axis] && step == 1) {
        return x;
    }
    Shape shape = x.shape();
    Integers begins(x.rank(), 0);
    Integers steps(x.rank(), 1);
    shape[axis] = count;
    begins[axis] = count == 0 ? 0 : begin;
    steps[axis] = count > 1 ? step : 1;
    return apply("slice", {x}, {{"begin", begins}, {"shape", shape}, {"steps", steps}});
}

Value reversed(const Value& x, std::size_t axis) {
    return sliced(x, axis, x.shape()[axis] - 1, x.shape()[axis], -1);
}

Value joined(const Values& parts, std::size_t axis) {
    return parts.size() == 1 ? parts[0]
                             : apply("concat", parts, {{"axis", static_cast<std::int64_t>(axis)}});
}

Value padded(const Value& x, const Integers& amounts, const Value& fill) {
    if (std::ranges::count(amounts, 0) == std::ssize(amounts)) {
        return x;
    }
    return apply("pad", fill ? Values{x, fill} : Values{x}, {{"padding", amounts}});
}

Value gathered(const Value& x, std::size_t axis, const Value& indices) {
    return apply("gather", {x, indices}, {{"axis", static_cast<std::int64_t>(axis)}});
}

Value reduced(std::string_view kind, const Value& x, const Integers& axes, Attributes attributes) {
    attributes.set("axes", axes);
    attributes.set("keep_dims", 1);
    return axes.empty() ? x : apply(kind, {x}, std::move(attributes));
}

}  // namespace npu::umd
