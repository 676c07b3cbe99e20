// SPDX-License-Identifier: MIT
// Resize and Upsample. The device's own resizing serves the common cases. Any other is done an axis
// at a time, by gathering the neighbours and weighting them.
#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {
namespace {

struct Axis {
    std::int64_t from;
    std::int64_t to;
    float scale;

    bool changes() const { return from != to || scale != 1; }
};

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

// Where each output position lies in the input. It rounds as ONNX Runtime does, so that ties agree.
std::vector<float> coordinates(const Mapping& m, const Axis& axis) {
    const std::string mode = transformation(m);
    const auto from = static_cast<float>(axis.from);
    const auto to = static_cast<float>(axis.to);
    std::vector<float> result;
    for (const std::int64_t position : sequence(axis.to)) {
        const auto x = static_cast<float>(position);
        const float centred = (x + 0.5F) / axis.scale - 0.5F;
        if (mode == "half_pixel" || mode == "pytorch_half_pixel") {
            result.push_back(mode == "half_pixel" || axis.to > 1 ? centred : 0);
        } else if (mode == "half_pixel_symmetric") {
            const float offset = from / 2 * (1 - to / (axis.scale * from));
            result.push_back(static_cast<float>(offset + (x + 0.5) / axis.scale - 0.5));
        } else if (mode == "align_corners") {
            // The specification divides by the length before it is rounded, and ONNX Runtime after.
            refuse_if(std::abs(axis.scale * from - to) > 1e-3F && !m.tensors.source.is_from_runtime,
                      "align_corners and a scale that gives no whole size");
            result.push_back(axis.to > 1 ? x * (from - 1) / (to - 1) : 0);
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

// The weight of a neighbour at this distance.
float weight(float distance, bool cubic, float a) {
    const float d = std::abs(distance);
    if (!cubic) {
        return 1 - d;
    }
    return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : a * (((d - 5) * d + 8) * d - 4);
}

Value interpolated(const Mapping& m, const Value& x, std::size_t d, const Axis& axis, bool cubic) {
    std::vector<float> places = coordinates(m, axis);
    const auto last = static_cast<float>(axis.from - 1);
    // Past the last pixel both neighbours are that one. They share it equally, since a weight of 0
    // would turn an infinity into NaN.
    for (std::size_t i = 0; i < places.size() && !cubic; ++i) {
        places[i] = places[i] < last ? std::max(places[i], 0.0F) : last;
    }
    const int reach = cubic ? 2 : 1;
    const float a = m.real("cubic_coeff_a", -0.75F);
    const bool exclude_outside = m.flag("exclude_outside");
    std::vector<float> totals(places.size());
    std::optional<Value> sum;
    for (int tap = 1 - reach; tap <= reach; ++tap) {
        Integers sources;
        std::vector<float> weights;
        for (std::size_t i = 0; i < places.size(); ++i) {
            const float neighbour = std::floor(places[i]) + static_cast<float>(tap);
            sources.push_back(inside(neighbour, axis));
            const bool excluded = exclude_outside && static_cast<float>(sources[i]) != neighbour;
            const float distance =
                !cubic && std::floor(places[i]) == last ? 0.5F : places[i] - neighbour;
            weights.push_back(excluded ? 0 : weight(distance, cubic, a));
            totals[i] += weights[i];
        }
        const Value term = gathered(x, d, m.builder.integers(sources)) *
                           along(m.builder.reals(weights), d, x.rank());
        sum = sum ? *sum + term : term;
    }
    return exclude_outside ? *sum / along(m.builder.reals(totals), d, x.rank()) : *sum;
}

bool repeats_pixels(const Mapping& m, const Axis& axis) {
    if (axis.to % axis.from != 0) {
        return false;
    }
    Integers repeated = sequence(axis.to);
    for (std::int64_t& source : repeated) {
        source /= axis.to / axis.from;
    }
    return nearest_sources(m, axis) == repeated;
}

// The device multiplies by the ratio of the sizes. Far along an axis that can round otherwise than
// the division by the scale, by enough to show. Shrinking allows no difference, since it can pass
// over the large pixels and leave a result in which the least share of one shows.
bool is_plainly_linear(const Mapping& m, const Axis& axis) {
    const std::string mode = transformation(m);
    const std::int64_t corner = mode == "align_corners" && axis.to > 1 ? 1 : 0;
    const float ratio =
        static_cast<float>(axis.from - corner) / static_cast<float>(axis.to - corner);
    const float half = mode.find("half_pixel") != std::string::npos ? 0.5F : 0;
    const float allowed = axis.to < axis.from ? 0 : 0x1p-16F;
    const std::vector<float> places = coordinates(m, axis);
    for (std::size_t i = 0; i < places.size(); ++i) {
        const float own = (static_cast<float>(i) + half) * ratio - half;
        if (std::abs(own - places[i]) > allowed) {
            return false;
        }
    }
    return true;
}

std::optional<Value> on_resizer(const Mapping& m, const std::vector<Axis>& axes, bool nearest) {
    constexpr std::int64_t kMaxExtent = 1 << 16;
    const std::string mode = transformation(m);
    const auto fits = [&](const Axis& axis) {
        return axis.to > 0 && std::max(axis.from, axis.to) <= kMaxExtent &&
               (nearest ? repeats_pixels(m, axis) : is_plainly_linear(m, axis));
    };
    const bool half_pixel = nearest || mode.find("half_pixel") != std::string::npos;
    if (axes.size() != 4 || axes[0].changes() || axes[1].changes() || !fits(axes[2]) ||
        !fits(axes[3])) {
        return {};
    }
    Attributes attributes{{"size", Integers{axes[2].to, axes[3].to}},
                          {"half_pixel_centers", std::int64_t{half_pixel}}};
    if (!nearest) {
        attributes.set("align_corners", std::int64_t{mode == "align_corners"});
        attributes.set("clamp_positions", 1);
    }
    const Value resized = apply(nearest ? "resize_nearest" : "resize_bilinear",
                                {transposed(m.in(), {0, 2, 3, 1})}, attributes);
    return transposed(resized, {0, 3, 1, 2});
}

Value resize(Mapping& m) {
    const std::string mode = m.text("mode", "nearest");
    const bool nearest = mode == "nearest";
    refuse_if(!nearest && mode != "linear" && mode != "cubic", "the mode " + mode);
    refuse_if(transformation(m).starts_with("tf_"), "the transformation " + transformation(m));
    refuse_if(m.flag("antialias"), "antialiasing");
    refuse_if(m.flag("exclude_outside") && mode != "cubic", "exclude_outside in the mode " + mode);
    refuse_if(!nearest && !is_float(m.in().type()), "interpolation of integers");

    const std::vector<Axis> axes = axes_of(m);
    Shape shape(axes.size());
    std::ranges::transform(axes, shape.begin(), &Axis::to);
    if (element_count(shape) == 0) {
        return broadcast(m.in().scalar(0), shape);
    }
    // ONNX Runtime ignores scales that change no extent.
    if (std::ranges::all_of(axes, [](const Axis& axis) { return axis.from == axis.to; })) {
        return m.in();
    }
    if (mode != "cubic") {
        if (const std::optional<Value> resized = on_resizer(m, axes, nearest)) {
            return *resized;
        }
    }
    Value x = nearest ? m.in() : widened(m.in());
    for (std::size_t d = 0; d < axes.size(); ++d) {
        if (axes[d].changes()) {
            x = nearest ? gathered(x, d, m.builder.integers(nearest_sources(m, axes[d])))
                        : interpolated(m, x, d, axes[d], mode == "cubic");
        }
    }
    return cast(x, m.in().type());
}

}  // namespace

Mappers resize_mappers() {
    return {
        {"Resize", resize,
         "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
         "extrapolation_value keep_aspect_ratio_policy mode nearest_mode",
         FloatInputs::OfAnyTypes},
        {"Upsample", resize, "mode scales", FloatInputs::OfAnyTypes},
    };
}

}  // namespace npu::umd::onnx
