// SPDX-License-Identifier: MIT
// Convolutions, pooling and matrix products.
#include <algorithm>

#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {
namespace {

// From ONNX's NCHW, or OIHW, to the device's order. A signal becomes a picture of one row.
Value channels_last(const Value& x) {
    expect(x.rank() >= 3, "a tensor of shape {} has no spatial axis", to_string(x.shape()));
    refuse_if(x.rank() > 4, "more than two spatial axes");
    if (x.rank() == 4) {
        return transposed(x, {0, 2, 3, 1});
    }
    return reshaped(transposed(x, {0, 2, 1}), {x.shape()[0], 1, x.shape()[2], x.shape()[1]});
}

Value channels_first(const Value& x, std::size_t rank) {
    if (rank == 4) {
        return transposed(x, {0, 3, 1, 2});
    }
    return transposed(reshaped(x, {x.shape()[0], x.shape()[2], x.shape()[3]}), {0, 2, 1});
}

// An attribute with a value for each spatial axis, as a height and a width.
Integers spatial(const Mapping& m, std::string_view name, std::int64_t neutral) {
    const std::size_t count = m.in().rank() - 2;
    const Integers values = m.integers(name, Integers(count, neutral));
    expect(values.size() == count && std::ranges::min(values) >= neutral,
           "its {} {} are not {} values of at least {}", name, to_string(values), count, neutral);
    return concatenated(Integers(2 - count, neutral), values);
}

std::string padding_mode(const Mapping& m) {
    std::string mode = m.text("auto_pad", "NOTSET");
    expect(mode == "NOTSET" || mode == "VALID" || mode == "SAME_UPPER" || mode == "SAME_LOWER",
           "it has the unknown padding '{}'", mode);
    return mode;
}

// Top, bottom, left and right.
Integers stated_padding(const Mapping& m) {
    const std::size_t count = m.in().rank() - 2;
    const Integers p = m.integers("pads", Integers(2 * count, 0));
    expect(p.size() == 2 * count, "it has {} pads in place of {}", p.size(), 2 * count);
    if (padding_mode(m) != "NOTSET") {
        return {0, 0, 0, 0};
    }
    return count == 1 ? Integers{0, 0, p[0], p[1]} : Integers{p[0], p[2], p[1], p[3]};
}

void share_padding(const Mapping& m, Integers& padding, std::size_t axis, std::int64_t total) {
    total = std::max<std::int64_t>(total, 0);
    padding[2 * axis] = padding_mode(m) == "SAME_UPPER" ? total / 2 : total - total / 2;
    padding[2 * axis + 1] = total - padding[2 * axis];
}

// `picture` has its channels last.
Integers window_padding(const Mapping& m, const Shape& picture, const Integers& window) {
    Integers padding = stated_padding(m);
    const Integers strides = spatial(m, "strides", 1);
    const Integers dilations = spatial(m, "dilations", 1);
    for (std::size_t d = 0; d < 2 && padding_mode(m).starts_with("SAME"); ++d) {
        const std::int64_t last = (divide_up(picture[d + 1], strides[d]) - 1) * strides[d];
        share_padding(m, padding, d, last - picture[d + 1] + (window[d] - 1) * dilations[d] + 1);
    }
    return padding;
}

Value layer(std::string kind, Values inputs, const std::optional<Value>& bias,
            Attributes attributes = {}) {
    if (bias) {
        inputs.push_back(*bias);
    }
    return compute(std::move(kind), inputs, std::move(attributes));
}

void expect_stated_window(const Mapping& m, const Value& weights) {
    const Shape window = dimensions(weights.shape(), 2, weights.rank());
    expect(m.integers("kernel_shape", window) == window, "its kernel_shape is not its weights' {}",
           to_string(window));
}

Value transposed_convolution(Mapping& m) {
    const Value x = channels_last(m.in());
    expect(m.in(1).rank() == m.in().rank(), "its input and weights differ in rank");
    const Value weights = transposed(channels_last(m.in(1)), {3, 1, 2, 0});
    expect_stated_window(m, m.in(1));
    refuse_if(spatial(m, "dilations", 1) != Integers{1, 1}, "dilation");
    const Integers strides = spatial(m, "strides", 1);
    Integers padding = stated_padding(m);
    Integers size = spatial(m, "output_shape", 1);
    for (std::size_t d = 0; d < 2; ++d) {
        const std::int64_t full = strides[d] * (x.shape()[d + 1] - 1) + weights.shape()[d + 1] +
                                  spatial(m, "output_padding", 0)[d];
        if (!m.has("output_shape") && !padding_mode(m).starts_with("SAME")) {
            size[d] = full - padding[2 * d] - padding[2 * d + 1];
            continue;
        }
        size[d] = m.has("output_shape") ? size[d] : x.shape()[d + 1] * strides[d];
        share_padding(m, padding, d, full - size[d]);
    }
    const std::int64_t groups = m.integer("group", 1);
    const std::int64_t channels = x.shape()[3];
    expect(groups > 0 && groups <= channels && channels % groups == 0 &&
               weights.shape()[3] == channels,
           "{} groups of weights {} do not fit {} channels", groups, to_string(m.in(1).shape()),
           channels);
    refuse_if(groups > 4096, "more than 4096 groups");
    const std::int64_t depth = channels / groups;
    const std::int64_t outputs = weights.shape()[0];
    Values parts;
    for (std::int64_t g = 0; g < groups; ++g) {
        std::optional<Value> bias = m.optional_in(2);
        if (bias) {
            expect_list(*bias, groups * outputs, "bias");
            bias = sliced(*bias, 0, g * outputs, outputs);
        }
        parts.push_back(
            layer("transpose_conv_2d",
                  {sliced(x, 3, g * depth, depth), sliced(weights, 3, g * depth, depth)}, bias,
                  {{"size", size}, {"strides", strides}, {"padding", padding}}));
    }
    return channels_first(joined(parts, 3), m.in().rank());
}

Value pool(const Mapping& m, std::string kind) {
    Value x = channels_last(m.in());
    expect(m.has("kernel_shape"), "its attribute 'kernel_shape' is missing");
    refuse_if(spatial(m, "dilations", 1) != Integers{1, 1}, "dilation");
    refuse_if(m.flag("ceil_mode") && padding_mode(m) == "VALID", "both VALID and ceil_mode");
    const Integers window = spatial(m, "kernel_shape", 1);
    const Integers strides = spatial(m, "strides", 1);
    Integers padding = window_padding(m, x.shape(), window);
    // Rounding up adds a window that overhangs, unless that would start in the padding.
    Integers overhang(2);
    for (std::size_t d = 0; d < 2 && m.flag("ceil_mode"); ++d) {
        const std::int64_t end = padding[2 * d] + x.shape()[d + 1];
        const std::int64_t room = end + padding[2 * d + 1] - window[d];
        const std::int64_t start = round_up(std::max<std::int64_t>(room, 0), strides[d]);
        overhang[d] = start < end && room > -strides[d] ? start - room : 0;
    }
    if (m.flag("count_include_pad")) {
        x = padded(x, {0, 0, padding[0], padding[1], padding[2], padding[3], 0, 0});
        padding = {0, 0, 0, 0};
    }
    padding[1] += overhang[0];
    padding[3] += overhang[1];
    Attributes sliding{{"window", window}, {"strides", strides}, {"padding", padding}};
    if (kind == "max_pool_2d") {
        sliding.set("nan", "ignore");
    }
    return channels_first(compute(std::move(kind), {x}, sliding), m.in().rank());
}

Value swapped(const Value& matrix) {
    Integers axes = sequence(std::ssize(matrix.shape()));
    std::swap(axes[axes.size() - 2], axes.back());
    return transposed(matrix, axes);
}

Value gemm(Mapping& m) {
    expect(m.in(0).rank() == 2 || m.opset >= 29, "its first input is not a matrix");
    expect(m.in(1).rank() == 2, "its second input is not a matrix");
    const Value a = m.flag("transA") && m.in(0).rank() > 1 ? swapped(m.in(0)) : m.in(0);
    const Value b = m.flag("transB") ? swapped(m.in(1)) : m.in(1);
    const float alpha = m.real("alpha", 1);
    const float beta = m.real("beta", 1);
    refuse_if(!is_float(a.type()), name_of(a.type()));
    if (m.has_input(2) && a.rank() > 0) {
        const Shape result = concatenated(dimensions(a.shape(), 0, a.rank() - 1), {b.shape()[1]});
        expect(broadcast_shapes(m.in(2).shape(), result) == result,
               "its bias of shape {} does not fit {}", to_string(m.in(2).shape()),
               to_string(result));
    }
    if (!m.has_input(2) || beta == 0) {
        return matrix_product(a, b) * alpha;
    }
    const Value c = m.in(2) * beta;
    const std::int64_t columns = b.shape()[1];
    if (alpha == 1 && a.rank() > 1 &&
        (c.shape() == Shape{columns} || c.shape() == Shape{1, columns})) {
        return compute("fully_connected", {a, swapped(b), c});
    }
    return matrix_product(a, b) * alpha + c;
}

}  // namespace

Value convolution(const Mapping& m, const Value& x, const Value& weights,
                  const std::optional<Value>& bias) {
    const Value picture = channels_last(x);
    const Value filters = channels_last(weights);
    const std::int64_t groups = m.integer("group", 1);
    expect(weights.rank() == x.rank() && filters.shape()[3] * groups == picture.shape()[3],
           "{} groups of weights {} do not fit an input of shape {}", groups,
           to_string(weights.shape()), to_string(x.shape()));
    expect_stated_window(m, weights);
    if (bias) {
        expect_list(*bias, filters.shape()[0], "bias");
    }
    const Attributes sliding{
        {"strides", spatial(m, "strides", 1)},
        {"dilations", spatial(m, "dilations", 1)},
        {"padding", window_padding(m, picture.shape(), dimensions(filters.shape(), 1, 3))}};
    return channels_first(layer("conv_2d", {picture, filters}, bias, sliding), x.rank());
}

// NumPy's matmul, where a vector counts as a row on the left and a column on the right.
Value matrix_product(const Value& a, const Value& b) {
    const Value left = a.rank() == 1 ? reshaped(a, {1, a.count()}) : a;
    const Value right = b.rank() == 1 ? reshaped(b, {b.count(), 1}) : b;
    const Value product = right.rank() == 2 && right.is_fixed()
                              ? compute("fully_connected", {left, swapped(right)})
                              : compute("batch_matmul", {left, right});
    Shape shape = product.shape();
    if (a.rank() == 1) {
        shape.erase(shape.end() - 2);
    }
    if (b.rank() == 1) {
        shape.pop_back();
    }
    return reshaped(product, shape);
}

Mappers layer_mappers() {
    return {
        {"AveragePool", [](Mapping& m) { return pool(m, "average_pool_2d"); },
         "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides"},
        {"Conv", [](Mapping& m) { return convolution(m, m.in(0), m.in(1), m.optional_in(2)); },
         "auto_pad dilations group kernel_shape pads strides"},
        {"ConvTranspose", transposed_convolution,
         "auto_pad dilations group kernel_shape output_padding output_shape pads strides"},
        {"Gemm", gemm, "alpha beta transA transB"},
        {"MatMul", [](Mapping& m) { return matrix_product(m.in(0), m.in(1)); }},
        {"MaxPool", [](Mapping& m) { return pool(m, "max_pool_2d"); },
         "auto_pad ceil_mode dilations kernel_shape pads storage_order strides"},
    };
}

}  // namespace npu::umd::onnx
