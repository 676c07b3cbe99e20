// SPDX-License-Identifier: MIT
// Convolutions along three axes. TFLite has the channels last, and the graph has them first.
#include "umd/import/tflite/mapping.hpp"

namespace npu::umd::tflite {
namespace {

Value volume(const Mapping& m, std::size_t index, const Integers& order) {
    expect(m.in(index).rank() == 5, "its input {} has the shape {}, not five dimensions", index,
           m.shape(index));
    refuse_if(!is_float(m.in(index).type()), "tensors that are not float");
    return transposed(m.in(index), order);
}

// For a window that slides over a volume of this depth, height and width.
Attributes sliding(const Mapping& m, const Shape& size) {
    const Integers strides{option(m, "stride_d"), option(m, "stride_h"), option(m, "stride_w")};
    const Integers dilations{option(m, "dilation_d_factor"), option(m, "dilation_h_factor"),
                             option(m, "dilation_w_factor")};
    Integers padding;
    for (std::size_t d = 0; d < size.size(); ++d) {
        expect(strides[d] > 0 && dilations[d] > 0,
               "its strides and dilations are not all positive");
        const WindowAxis window{m.shape(1)[d], strides[d], dilations[d]};
        const std::int64_t both =
            is_same_padded(m) ? same_padding(size[d], strides[d], window.span()) : 0;
        padding.insert(padding.end(), {both / 2, both - both / 2});
    }
    return {{"strides", strides}, {"dilations", dilations}, {"padding", padding}};
}

Value finish_volume(const Mapping& m, const Value& y) {
    return finish(m, "clamp", {transposed(y, {0, 2, 3, 4, 1})}, activated(m));
}

Value map_conv(Mapping& m) {
    const Values inputs{volume(m, 0, {0, 4, 1, 2, 3}), volume(m, 1, {4, 3, 0, 1, 2}),
                        m.optional_in(2)};
    return finish_volume(m, apply("convolution", inputs, sliding(m, dimensions(m.shape(), 1, 4))));
}

Value map_transpose_conv(Mapping& m) {
    const Values inputs{volume(m, 2, {0, 4, 1, 2, 3}), volume(m, 1, {4, 3, 0, 1, 2}),
                        m.optional_in(3)};
    const Shape output = m.values(0);
    expect(output.size() == 5, "its output shape {} has not five dimensions", output);
    Attributes attributes = sliding(m, dimensions(output, 1, 4));
    attributes.set("size", dimensions(output, 1, 4));
    return finish_volume(m, apply("transposed_convolution", inputs, attributes));
}

}  // namespace

Mappers volume_mappers() {
    return {{"CONV_3D", map_conv}, {"CONV_3D_TRANSPOSE", map_transpose_conv}};
}

}  // namespace npu::umd::tflite
