// SPDX-License-Identifier: MIT
#include "umd/import/onnx/windows.hpp"

namespace npu::umd::onnx {

std::size_t spatial_axes(const Mapping& m) {
    expect(m.in().rank() >= 3, "a tensor of shape {} has no spatial axis", m.shape());
    return m.in().rank() - 2;
}

Integers spatial(const Mapping& m, std::string_view name, std::size_t count, std::int64_t least) {
    Integers values = m.integers(name, Integers(count, least));
    expect(values.size() == count && std::ranges::min(values) >= least,
           "its {} {} are not {} values of at least {}", name, values, count, least);
    return values;
}

std::string padding_mode(const Mapping& m) {
    std::string mode = m.text("auto_pad", "NOTSET");
    expect(mode == "NOTSET" || mode == "VALID" || mode == "SAME_UPPER" || mode == "SAME_LOWER",
           "it has the unknown padding '{}'", mode);
    return mode;
}

Integers stated_padding(const Mapping& m, std::size_t count) {
    const Integers pads = m.integers("pads", Integers(2 * count, 0));
    expect(pads.size() == 2 * count, "it has {} pads in place of {}", pads.size(), 2 * count);
    Integers padding(2 * count);
    for (std::size_t d = 0; d < count && padding_mode(m) == "NOTSET"; ++d) {
        padding[2 * d] = pads[d];
        padding[2 * d + 1] = pads[count + d];
    }
    return padding;
}

void share_padding(const Mapping& m, Integers& padding, std::size_t axis, std::int64_t total) {
    padding[2 * axis] = padding_mode(m) == "SAME_UPPER" ? total / 2 : total - total / 2;
    padding[2 * axis + 1] = total - padding[2 * axis];
}

Attributes sliding(const Mapping& m, const Shape& window, const Shape& extents) {
    Integers padding = stated_padding(m, window.size());
    const Integers strides = spatial(m, "strides", window.size(), 1);
    const Integers dilations = spatial(m, "dilations", window.size(), 1);
    for (std::size_t d = 0; d < window.size() && padding_mode(m).starts_with("SAME"); ++d) {
        const std::int64_t span = (window[d] - 1) * dilations[d] + 1;
        share_padding(m, padding, d, same_padding(extents[d], strides[d], span));
    }
    return {{"strides", strides}, {"dilations", dilations}, {"padding", padding}};
}

Attributes sliding(const Mapping& m, const Shape& window) {
    return sliding(m, window, dimensions(m.shape(), 2, m.in().rank()));
}

Shape window_of_weights(const Mapping& m, const Value& weights) {
    expect(weights.rank() == spatial_axes(m) + 2, "its input and weights differ in rank");
    Shape window = dimensions(weights.shape(), 2, weights.rank());
    expect(m.integers("kernel_shape", window) == window, "its kernel_shape is not its weights' {}",
           window);
    return window;
}

Attributes convolution_attributes(const Mapping& m, const Value& x, const Value& weights) {
    Attributes attributes = sliding(m, window_of_weights(m, weights));
    const std::int64_t groups = m.integer("group", 1);
    expect(groups > 0 && weights.shape()[1] * groups == x.shape()[1],
           "{} groups of weights {} do not fit an input of shape {}", groups, weights.shape(),
           x.shape());
    return attributes;
}

}  // namespace npu::umd::onnx
