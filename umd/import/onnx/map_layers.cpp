// SPDX-License-Identifier: MIT
// Convolutions and matrix products.
#include "umd/import/onnx/windows.hpp"

namespace npu::umd::onnx {
namespace {

Value transposed_convolution(Mapping& m) {
    const Shape window = window_of_weights(m, m.in(1));
    const Integers dilations = spatial(m, "dilations", window.size(), 1);
    const Integers strides = spatial(m, "strides", window.size(), 1);
    Integers padding = stated_padding(m, window.size());
    Integers size = spatial(m, "output_shape", window.size(), 1);
    for (std::size_t d = 0; d < window.size(); ++d) {
        const std::int64_t extent = m.shape()[d + 2];
        const std::int64_t full = strides[d] * (extent - 1) + (window[d] - 1) * dilations[d] + 1 +
                                  spatial(m, "output_padding", window.size(), 0)[d];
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
    return apply("convolution", {x, weights, bias}, convolution_attributes(m, x, weights));
}

Mappers layer_mappers() {
    return {
        {"Conv", [](Mapping& m) { return convolution(m, m.in(0), m.in(1), m.optional_in(2)); },
         "auto_pad dilations group kernel_shape pads strides"},
        {"ConvTranspose", transposed_convolution,
         "auto_pad dilations group kernel_shape output_padding output_shape pads strides"},
        {"Gemm", multiplying(gemm), "alpha beta transA transB"},
        {"MatMul", multiplying(as("matmul"))},
    };
}

}  // namespace npu::umd::onnx
