// SPDX-License-Identifier: MIT
#include "umd/import/onnx/resize_axes.hpp"

namespace npu::umd::onnx::resizing {

namespace {

std::int64_t to_extent(double size) {
    expect(size >= 0 && size <= static_cast<double>(kMaxTensorBytes), "it has a size of {}", size);
    return static_cast<std::int64_t>(size);
}

void resize_to(const Mapping& m, std::vector<Axis*>& named) {
    const Integers sizes = list(m, 3);
    expect(sizes.size() == named.size(), "it has {} sizes for {} axes", sizes.size(), named.size());
    std::vector<float> scales;
    for (std::size_t i = 0; i < named.size(); ++i) {
        expect(sizes[i] > 0 ? named[i]->from > 0 : named[i]->from == 0, "it has a size of {}",
               sizes[i]);
        named[i]->to = to_extent(static_cast<double>(sizes[i]));
        named[i]->scale =
            sizes[i] == 0 ? 1 : static_cast<float>(sizes[i]) / static_cast<float>(named[i]->from);
        scales.push_back(named[i]->scale);
    }
    const std::string policy = m.text("keep_aspect_ratio_policy", "stretch");
    expect(policy == "stretch" || policy == "not_larger" || policy == "not_smaller",
           "it has the unknown policy '{}'", policy);
    for (std::size_t i = 0; policy != "stretch" && i < named.size(); ++i) {
        Axis& axis = *named[i];
        axis.scale = policy == "not_larger" ? std::ranges::min(scales) : std::ranges::max(scales);
        axis.to = to_extent(std::round(axis.scale * static_cast<float>(axis.from)));
    }
}

void read_crop(const Mapping& m, std::vector<Axis*>& named) {
    expect(m.has_input(1), "it has no region to crop");
    const std::vector<float> roi = m.known(1).reals();
    expect(roi.size() == 2 * named.size(), "it has {} bounds for {} axes", roi.size(),
           named.size());
    for (std::size_t i = 0; i < named.size(); ++i) {
        named[i]->start = roi[i];
        named[i]->end = roi[named.size() + i];
        refuse_if(!(std::abs(named[i]->start) + std::abs(named[i]->end) < 1e9F),
                  "a region that is not finite, or is a billion times the picture");
    }
}

}  // namespace

std::vector<Axis> axes_of(const Mapping& m) {
    std::vector<Axis> axes;
    for (const std::int64_t extent : m.shape()) {
        axes.push_back({extent, extent, 1});
    }
    std::vector<Axis*> named;
    for (const std::int64_t axis : m.integers("axes", sequence(std::ssize(axes)))) {
        named.push_back(&axes[resolve_axis(axis, axes.size())]);
        expect(std::ranges::count(named, named.back()) == 1, "it names an axis twice");
    }
    if (transformation(m) == "tf_crop_and_resize") {
        read_crop(m, named);
    }
    if (m.has_input(3) && m.in(3).count() > 0) {
        expect(!m.has_input(2) || m.in(2).count() == 0, "it has both scales and sizes");
        resize_to(m, named);
        return axes;
    }
    const std::vector<float> scales = m.has("scales") ? m.attribute<std::vector<float>>("scales")
                                                      : m.known(m.opset < 11 ? 1 : 2).reals();
    expect(scales.size() == named.size(), "it has {} scales for {} axes", scales.size(),
           named.size());
    for (std::size_t i = 0; i < named.size(); ++i) {
        expect(m.opset < 10 ? scales[i] >= 1 : scales[i] > 0, "it has a scale of {}", scales[i]);
        named[i]->scale = scales[i];
        named[i]->to = to_extent(scales[i] * static_cast<float>(named[i]->from));
    }
    return axes;
}

std::string transformation(const Mapping& m) {
    return m.text("coordinate_transformation_mode", m.opset < 11 ? "asymmetric" : "half_pixel");
}

std::vector<float> coordinates(const Mapping& m, const Axis& axis) {
    const std::string mode = transformation(m);
    const auto from = static_cast<float>(axis.from);
    const auto to = static_cast<float>(axis.to);
    std::vector<float> result;
    for (const std::int64_t position : sequence(axis.to)) {
        const auto x = static_cast<float>(position);
        const float centred = (x + 0.5F) / axis.scale - 0.5F;
        if (!axis.changes()) {
            result.push_back(x);
        } else if (mode == "half_pixel" || mode == "pytorch_half_pixel") {
            result.push_back(mode == "half_pixel" || axis.to > 1 ? centred : 0);
        } else if (mode == "half_pixel_symmetric") {
            const float offset = from / 2 * (1 - to / (axis.scale * from));
            result.push_back(static_cast<float>(offset + (x + 0.5) / axis.scale - 0.5));
        } else if (mode == "align_corners") {
            result.push_back(axis.to > 1 ? x * (from - 1) / (to - 1) : 0);
        } else if (mode == "tf_crop_and_resize") {
            result.push_back(axis.to > 1
                                 ? axis.start * (from - 1) +
                                       x * (axis.end - axis.start) * (from - 1) / (to - 1)
                                 : static_cast<float>(0.5 * (axis.start + axis.end) * (from - 1)));
        } else if (mode == "tf_half_pixel_for_nn") {
            result.push_back((x + 0.5F) / axis.scale);
        } else {
            refuse_if(mode != "asymmetric", "the transformation " + mode);
            result.push_back(x / axis.scale);
        }
    }
    return result;
}

std::int64_t inside(float position, const Axis& axis) {
    return std::clamp<std::int64_t>(std::llround(position), 0, axis.from - 1);
}

Integers nearest_sources(const Mapping& m, const Axis& axis) {
    const char* oldest = axis.scale < 1 ? "ceil" : "floor";
    const std::string mode = m.text("nearest_mode", m.opset < 11 ? oldest : "round_prefer_floor");
    const bool up = mode.ends_with("ceil");
    const bool rounds = mode.starts_with("round_prefer_");
    expect(mode == std::string(rounds ? "round_prefer_" : "") + (up ? "ceil" : "floor"),
           "it has the unknown rounding '{}'", mode);
    Integers sources;
    for (const float x : coordinates(m, axis)) {
        // ONNX Runtime takes what is this near to a tie for one.
        const bool is_tie = std::abs(x - std::floor(x) - 0.5F) <= 1e-6F;
        const float rounded = rounds && !is_tie ? std::round(x) : up ? std::ceil(x) : std::floor(x);
        sources.push_back(inside(rounded, axis));
    }
    return sources;
}

}  // namespace npu::umd::onnx::resizing
