// SPDX-License-Identifier: MIT
// Operators that work on the taps of a convolution's windows.
#include "umd/import/onnx/windows.hpp"

namespace npu::umd::onnx {
namespace {

Value columns_to_image(Mapping& m) {
    const Shape size = list(m, 1);
    const Shape window = list(m, 2);
    expect(!size.empty() && size.size() == window.size(), "blocks of {} do not fit a picture of {}",
           window, size);
    Attributes attributes = sliding(m, window, size);
    attributes.set("size", size);
    attributes.set("window", window);
    return apply("columns_to_image", {m.in()}, attributes);
}

Value deformable_convolution(Mapping& m) {
    Attributes attributes = convolution_attributes(m, m.in(0), m.in(1));
    attributes.set("offset_groups", m.integer("offset_group", 1));
    return apply("deformable_convolution",
                 {m.in(0), m.in(1), m.in(2), m.optional_in(3), m.optional_in(4)}, attributes);
}

}  // namespace

Mappers patch_mappers() {
    return {
        {"Col2Im", columns_to_image, "dilations pads strides"},
        {"DeformConv", deformable_convolution,
         "dilations group kernel_shape offset_group pads strides"},
    };
}

}  // namespace npu::umd::onnx
