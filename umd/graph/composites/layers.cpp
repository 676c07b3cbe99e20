// SPDX-License-Identifier: MIT
// Products, norms and gates.
#include "umd/graph/builder.hpp"
#include "umd/graph/operators/common.hpp"

namespace npu::umd {

namespace {

Value in_fp32(std::string_view kind, const Values& inputs, Attributes attributes = {}) {
    return apply(kind, inputs, std::move(attributes), DataType::Float32);
}

Values matmul(const Call& c, const Encoding& result) {
    const Value a = c.in(0).rank() == 1 ? reshaped(c.in(0), {1, c.in(0).count()}) : c.in(0);
    const Value b = c.in(1).rank() == 1 ? reshaped(c.in(1), {c.in(1).count(), 1}) : c.in(1);
    const Value bias = c.in(2);
    Value product;
    if (is_plain_integer(a.tensor())) {
        product = apply("integer_matmul", {a, b});
        product = bias ? product + bias : product;
    } else if (b.rank() == 2 && b.shape()[0] > 0 &&
               (b.is_fixed() || b.source("transpose") != nullptr)) {
        // The device reads weights fastest by rows, and these lie so already or can be laid so
        // once.
        product = apply("fully_connected", {a, swapped(b), bias}, {}, result);
    } else {
        const Builder::Mark start = c.builder.mark();
        product = apply("batch_matmul", {a, b}, {}, bias ? DataType::Float32 : result);
        if (b.count() == 0) {
            // The device refuses a sum of no terms, so the node serves only to find the shape.
            const TensorInfo sums = product.tensor();
            c.builder.undo(start);
            product = broadcast(cast(a.scalar(0), sums.type), sums.shape);
        }
        product = bias ? apply("add", {product, bias}, {}, result) : product;
    }
    Shape shape = product.shape();
    if (c.in(0).rank() == 1) {
        shape.erase(shape.end() - 2);
    }
    if (c.in(1).rank() == 1) {
        shape.pop_back();
    }
    return {reshaped(product, shape)};
}

// The second mean takes out the first one's rounding error, which would swamp a flat input.
Values moments(const Call& c, const Encoding&) {
    const Value x = widened(c.in());
    const Integers axes = c.attributes().integers("axes");
    const Value rough = reduced("mean", x, axes);
    const Value near = x - rough;
    const Value error = reduced("mean", near, axes);
    const Value centred = near - error;
    const Value variance = reduced("mean", centred * centred, axes);
    // An infinite mean has no error to take out.
    return {select(is_nan(error), rough, rough + error), variance, centred};
}

Value per_channel(const Call& c, std::size_t index) {
    const Value list = c.in(index);
    expect(c.in().rank() >= 2, "its input has no channels");
    expect(list.shape() == Shape{c.in().shape()[1]},
           "its input {} has the shape {} in place of [{}]", index, to_string(list.shape()),
           c.in().shape()[1]);
    return widened(list);
}

// As one product and one sum, which a pass can move into a convolution before them.
Values batch_norm(const Call& c, const Encoding& result) {
    const Value inverse = apply("rsqrt", {per_channel(c, 2) + c.attributes().real("epsilon")});
    const Value factor = c.in(3) ? per_channel(c, 3) * inverse : inverse;
    const Value shift = per_channel(c, 1) * factor;
    const Value offset = (c.in(4) ? per_channel(c, 4) : shift.scalar(0)) - shift;
    const std::size_t rank = c.in().rank();
    const Value factors = along(factor, 1, rank);
    const Value offsets = along(offset, 1, rank);
    return {apply("add", {in_fp32("mul", {c.in(), factors}), offsets}, {}, result)};
}

Values group_norm(const Call& c, const Encoding& result) {
    const Shape& shape = c.in().shape();
    const std::int64_t groups = c.attributes().integer("groups");
    expect(shape.size() >= 2 && groups > 0 && shape[1] % groups == 0,
           "{} groups do not fit the shape {}", groups, to_string(shape));
    const std::int64_t pixels = element_count(dimensions(shape, 2, shape.size()));
    Values inputs{reshaped(c.in(), {shape[0], groups, shape[1] / groups, pixels})};
    for (const std::size_t i : {1, 2}) {
        inputs.push_back(c.in(i) ? reshaped(per_channel(c, i), {groups, shape[1] / groups, 1})
                                 : Value());
    }
    const Attributes manner{{"axis", 2}, {"epsilon", c.attributes().real("epsilon")}};
    return {reshaped(apply("layer_norm", inputs, manner, result), shape)};
}

Values silu(const Call& c, const Encoding& result) {
    return {apply("mul", {c.in(), in_fp32("logistic", {c.in()})}, {}, result)};
}

}  // namespace

Operators composite_layers() {
    const AttributeSpec epsilon{"epsilon", Finite};
    return {
        composite("batch_norm",
                  "Of (x, mean, variance, scale?, bias?), which are lists along axis 1.", {3, 5},
                  {epsilon}, batch_norm),
        composite("group_norm",
                  "Of (x [N, C, ...], scale?, bias?): normalised within each group of channels.",
                  {1, 3}, {{"groups", Integer}, epsilon}, group_norm),
        composite("matmul",
                  "Of (a, b, bias?), as in NumPy: a vector is a row on the left, and a column on "
                  "the right.",
                  {2, 3}, {}, matmul),
        composite("moments",
                  "The mean and the variance along axes, which stay, and x less the mean, in fp32.",
                  {1, 1}, {{"axes", Axes}}, moments),
        composite("silu", "x / (1 + exp(-x)).", {1, 1}, {}, silu),
    };
}

}  // namespace npu::umd
