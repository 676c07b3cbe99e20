// SPDX-License-Identifier: MIT
// Operators that sample a picture at places which are data, and the one that makes such places.
#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {
namespace {

Value grid_sample(Mapping& m) {
    // Opset 20 renamed "bilinear" and "bicubic".
    const std::string prefix = m.opset < 20 ? "bi" : "";
    const std::string mode = m.text("mode", prefix + "linear");
    expect(mode == "nearest" || mode == prefix + "linear" || mode == prefix + "cubic",
           "opset {} has no mode '{}'", m.opset, mode);
    return apply("grid_sample", m.all_inputs(),
                 {{"mode", mode == "nearest" ? mode : mode.substr(prefix.size())},
                  {"outside", m.text("padding_mode", "zeros")},
                  {"align_corners", m.flag("align_corners") ? 1 : 0},
                  {"not_finite", "start"}});
}

Value roi_align(Mapping& m) {
    const std::string mode = m.text("mode", "avg");
    expect(mode == "avg" || mode == "max", "it has no mode '{}'", mode);
    const std::string transformation =
        m.text("coordinate_transformation_mode", m.opset < 16 ? "output_half_pixel" : "half_pixel");
    expect(is_among(transformation, "half_pixel output_half_pixel"),
           "it has no transformation '{}'", transformation);
    return apply("roi_align", m.all_inputs(),
                 {{"size", Integers{m.integer("output_height", 1), m.integer("output_width", 1)}},
                  {"mode", mode == "avg" ? "average" : "max"},
                  {"scale", double{m.real("spatial_scale", 1)}},
                  {"sampling_ratio", m.integer("sampling_ratio", 0)},
                  {"half_pixel", transformation == "half_pixel" ? 1 : 0}});
}

Value roi_pool(Mapping& m) {
    expect(m.in(1).rank() == 2 && m.shape(1)[1] == 5, "its boxes have the shape {}", m.shape(1));
    const float scale = m.real("spatial_scale", 1);
    expect(scale > 0, "it has the scale {}", scale);
    const Value pictures = apply("truncate", {reshaped(sliced(m.in(1), 1, 0, 1), {m.shape(1)[0]})},
                                 {{"bits", 32}}, DataType::Int32);
    return apply("roi_pool", {m.in(), sliced(m.in(1), 1, 1, 4), pictures},
                 {{"size", m.integers("pooled_shape")}, {"scale", double{scale}}});
}

// ONNX leaves open at which corner a single pixel is, and this is ONNX Runtime's choice.
Value affine_grid(Mapping& m) {
    const Integers size = list(m, 1);
    expect(size.size() > 2 && m.in().rank() == 3 && m.shape()[0] == size[0],
           "matrices of {} do not fit the size {}", m.shape(), size);
    return apply("affine_grid", {m.in()},
                 {{"size", dimensions(size, 2, size.size())},
                  {"align_corners", m.flag("align_corners") ? 1 : 0},
                  {"single", 1.0}});
}

}  // namespace

Mappers sampling_mappers() {
    return {
        {"AffineGrid", affine_grid, "align_corners"},
        {"GridSample", grid_sample, "align_corners mode padding_mode", FloatInputs::OfAnyTypes},
        {"MaxRoiPool", roi_pool, "pooled_shape spatial_scale"},
        {"RoiAlign", roi_align,
         "coordinate_transformation_mode mode output_height output_width sampling_ratio "
         "spatial_scale"},
    };
}

}  // namespace npu::umd::onnx
