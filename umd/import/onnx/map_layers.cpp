// SPDX-License-Identifier: MIT
// Convolutions, pooling and matrix products.
#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {
namespace {

std::size_t spatial_axes(const Mapping& m) {
    expect(m.in().rank() >= 3, "a tensor of shape {} has no spatial axis", m.shape());
    refuse_if(m.in().rank() > 4, "more than two spatial axes");
    return m.in().rank() - 2;
}

// An attribute with a value for each spatial axis.
Integers spatial(const Mapping& m, std::string_view name, std::int64_t neutral) {
    const std::size_t count = spatial_axes(m);
    Integers values = m.integers(name, Integers(count, neutral));
    expect(values.size() == count && std::ranges::min(values) >= neutral,
           "its {} {} are not {} values of at least {}", name, values, count, neutral);
    return values;
}

std::string padding_mode(const Mapping& m) {
    std::string mode = m.text("auto_pad", "NOTSET");
    expect(mode == "NOTSET" || mode == "VALID" || mode == "SAME_UPPER" || mode == "SAME_LOWER",
           "it has the unknown padding '{}'", mode);
    return mode;
}

// Before and after each spatial axis.
Integers stated_padding(const Mapping& m) {
    const std::size_t count = spatial_axes(m);
    const Integers p = m.integers("pads", Integers(2 * count, 0));
    expect(p.size() == 2 * count, "it has {} pads in place of {}", p.size(), 2 * count);
    if (padding_mode(m) != "NOTSET") {
        return Integers(2 * count, 0);
    }
    return count == 1 ? p : Integers{p[0], p[2], p[1], p[3]};
}

void share_padding(const Mapping& m, Integers& padding, std::size_t axis, std::int64_t total) {
    padding[2 * axis] = padding_mode(m) == "SAME_UPPER" ? total / 2 : total - total / 2;
    padding[2 * axis + 1] = total - padding[2 * axis];
}

// The strides and the padding.
Attributes sliding(const Mapping& m, const Integers& window) {
    Integers padding = stated_padding(m);
    const Integers strides = spatial(m, "strides", 1);
    for (std::size_t d = 0; d < window.size() && padding_mode(m).starts_with("SAME"); ++d) {
        const std::int64_t span = (window[d] - 1) * spatial(m, "dilations", 1)[d] + 1;
        share_padding(m, padding, d, same_padding(m.shape()[d + 2], strides[d], span));
    }
    return {{"strides", strides}, {"padding", padding}};
}

Shape window_of_weights(const Mapping& m, const Value& weights) {
    expect(weights.rank() == spatial_axes(m) + 2, "its input and weights differ in rank");
    Shape window = dimensions(weights.shape(), 2, weights.rank());
    expect(m.integers("kernel_shape", window) == window, "its kernel_shape is not its weights' {}",
           window);
    return window;
}

Value transposed_convolution(Mapping& m) {
    const Shape window = window_of_weights(m, m.in(1));
    const Integers dilations = spatial(m, "dilations", 1);
    const Integers strides = spatial(m, "strides", 1);
    Integers padding = stated_padding(m);
    Integers size = spatial(m, "output_shape", 1);
    for (std::size_t d = 0; d < window.size(); ++d) {
        const std::int64_t extent = m.shape()[d + 2];
        const std::int64_t full = strides[d] * (extent - 1) + (window[d] - 1) * dilations[d] + 1 +
                                  spatial(m, "output_padding", 0)[d];
        if (!m.has("output_shape") && !padding_mode(m).starts_with("SAME")) {
            size[d] = full - padding[2 * d] - padding[2 * d + 1];
            continue;
        }
        size[d] = m.has("output_shape") ? size[d] : extent * strides[d];
        share_padding(m, padding, d, std::max<std::int64_t>(full - size[d], 0));
    }
    const std::int64_t groups = m.integer("group", 1);
    return apply("transposed_convolution", {m.in(0), m.in(1), m.optional_in(2)},
                 {{"size", size},
                  {"strides", strides},
                  {"dilations", dilations},
                  {"padding", padding},
                  {"groups", groups}});
}

Value pool(const Mapping& m, std::string_view kind, const char* manner, AttributeValue value) {
    expect(m.has("kernel_shape"), "its attribute 'kernel_shape' is missing");
    refuse_if(std::ranges::max(spatial(m, "dilations", 1)) > 1, "dilation");
    refuse_if(m.flag("ceil_mode") && padding_mode(m) == "VALID", "both VALID and ceil_mode");
    const Integers window = spatial(m, "kernel_shape", 1);
    Attributes attributes = sliding(m, window);
    attributes.set("window", window);
    attributes.set("ceil_mode", m.flag("ceil_mode"));
    attributes.set(manner, std::move(value));
    return apply(kind, {m.in()}, attributes);
}

Value average_pool(Mapping& m) {
    return pool(m, "average_pool", "count_padding", m.flag("count_include_pad"));
}

Value gemm(Mapping& m) {
    expect(m.in(0).rank() == 2 || m.opset >= 29, "its first input is not a matrix");
    expect(m.in(1).rank() == 2, "its second input is not a matrix");
    const Value a = m.flag("transA") && m.in(0).rank() > 1 ? swapped(m.in(0)) : m.in(0);
    const Value b = m.flag("transB") ? swapped(m.in(1)) : m.in(1);
    const float alpha = m.real("alpha", 1);
    const float beta = m.real("beta", 1);
    const std::int64_t columns = b.shape()[1];
    refuse_if(!is_float(a.type()), name_of(a.type()));
    if (m.has_input(2) && a.rank() > 0) {
        const Shape result = concatenated(dimensions(a.shape(), 0, a.rank() - 1), {columns});
        expect(broadcast_shapes(m.shape(2), result) == result,
               "its bias of shape {} does not fit {}", m.shape(2), result);
    }
    const Value c = m.has_input(2) && beta != 0 ? m.in(2) * beta : Value();
    if (alpha == 1 && (!c || c.shape() == Shape{columns} || c.shape() == Shape{1, columns})) {
        return apply("matmul", {a, b, c ? reshaped(c, {columns}) : c});
    }
    const Value product = apply("matmul", {a, b}, {}, DataType::Float32) * alpha;
    return cast(c ? product + c : product, a.type());
}

// A layer with weights ends a chain, so that the device multiplies in 16 bits.
Map multiplying(const Map& product) {
    return [product, link = chained(product)](Mapping& m) {
        return m.in(1).rank() <= 2 && m.in(1).is_fixed() ? product(m) : link(m);
    };
}

}  // namespace

Value convolution(const Mapping& m, const Value& x, const Value& weights, const Value& bias) {
    Attributes attributes = sliding(m, window_of_weights(m, weights));
    attributes.set("dilations", spatial(m, "dilations", 1));
    const std::int64_t groups = m.integer("group", 1);
    expect(groups > 0 && weights.shape()[1] * groups == x.shape()[1],
           "{} groups of weights {} do not fit an input of shape {}", groups, weights.shape(),
           x.shape());
    return apply("convolution", {x, weights, bias}, attributes);
}

Mappers layer_mappers() {
    return {
        {"AveragePool", average_pool,
         "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides"},
        {"Conv", [](Mapping& m) { return convolution(m, m.in(0), m.in(1), m.optional_in(2)); },
         "auto_pad dilations group kernel_shape pads strides"},
        {"ConvTranspose", transposed_convolution,
         "auto_pad dilations group kernel_shape output_padding output_shape pads strides"},
        {"Gemm", multiplying(gemm), "alpha beta transA transB"},
        {"MatMul", multiplying(as("matmul"))},
        {"MaxPool", [](Mapping& m) { return pool(m, "max_pool", "nan", "ignore"); },
         "auto_pad ceil_mode dilations kernel_shape pads storage_order strides"},
    };
}

}  // namespace npu::umd::onnx
