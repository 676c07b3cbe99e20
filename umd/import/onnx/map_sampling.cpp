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

// Where the pixels' centres are, if the picture goes from -1 to 1. ONNX leaves open at which corner
// a single pixel is, and this is ONNX Runtime's choice.
Value centres(const Mapping& m, std::int64_t size) {
    const std::int64_t span = m.flag("align_corners") ? size - 1 : size;
    std::vector<float> values;
    for (const std::int64_t i : sequence(size)) {
        values.push_back(span == 0 ? 1.0F
                                   : static_cast<float>(static_cast<double>(2 * i + 1 - size) /
                                                        static_cast<double>(span)));
    }
    return m.builder.reals(values);
}

Value affine_grid(Mapping& m) {
    const Integers size = list(m, 1);
    const std::int64_t rank = std::ssize(size) - 2;
    expect((rank == 2 || rank == 3) && m.shape() == Shape{size[0], rank, rank + 1} &&
               std::ranges::min(dimensions(size, 2, size.size())) > 0,
           "matrices of {} do not fit the size {}", m.shape(), size);
    const Value theta = widened(m.in());
    Shape spread(size.size(), 1);
    spread.front() = size[0];
    spread.back() = rank;
    const auto column = [&](std::int64_t i) { return reshaped(sliced(theta, 2, i, 1), spread); };
    const auto term = [&](std::int64_t i) {
        return column(i) * along(centres(m, size[rank + 1 - i]), rank - i, size.size());
    };
    // Only the last sum is as large as the result.
    Value rest = column(rank);
    for (std::int64_t i = rank - 1; i > 0; --i) {
        rest = rest + term(i);
    }
    return cast(rest + term(0), m.in().type());
}

}  // namespace

Mappers sampling_mappers() {
    return {
        {"AffineGrid", affine_grid, "align_corners"},
        {"GridSample", grid_sample, "align_corners mode padding_mode", FloatInputs::OfAnyTypes},
        {"RoiAlign", roi_align,
         "coordinate_transformation_mode mode output_height output_width sampling_ratio "
         "spatial_scale"},
    };
}

}  // namespace npu::umd::onnx
