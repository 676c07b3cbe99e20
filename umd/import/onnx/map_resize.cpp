// SPDX-License-Identifier: MIT
// Resize and Upsample. The device's own resizing serves the common cases. Any other is done an axis
// at a time.
#include "umd/graph/composites/resizing.hpp"
#include "umd/import/onnx/resize_axes.hpp"

namespace npu::umd::onnx {
namespace {

using namespace resizing;

// Past the last pixel both neighbours are that one. They share it equally, since a weight of 0
// would turn an infinity into NaN.
std::vector<float> linear_places(const Mapping& m, const Axis& axis) {
    std::vector<float> places = coordinates(m, axis);
    const auto last = static_cast<float>(axis.from - 1);
    for (float& place : places) {
        place = place < last ? std::max(place, 0.0F) : last + 0.5F;
    }
    return places;
}

std::vector<float> places_for(const Mapping& m, const Axis& axis, const std::string& mode) {
    if (mode == "nearest") {
        const Integers sources = nearest_sources(m, axis);
        return {sources.begin(), sources.end()};
    }
    return mode == "linear" && !m.flag("antialias") ? linear_places(m, axis) : coordinates(m, axis);
}

Value resampled(const Mapping& m, const Value& x, std::size_t d, const Axis& axis,
                const std::string& mode) {
    const bool antialias = m.flag("antialias");
    if (antialias && axis.from == axis.to) {
        return x;
    }
    refuse_if(static_cast<double>(axis.from) > kFarthestPixel, "a side of more than 2^24 pixels");
    Integers positions;
    for (const double place : places_for(m, axis, mode)) {
        positions.push_back(
            std::llround(std::clamp(place, -kFarthestPixel, kFarthestPixel) * kPositionsPerPixel));
    }
    Attributes attributes{{"axis", static_cast<std::int64_t>(d)},
                          {"positions", positions},
                          {"filter", mode},
                          {"coefficient", double{m.real("cubic_coeff_a", -0.75F)}},
                          {"exclude_outside", m.flag("exclude_outside") ? 1 : 0}};
    if (antialias) {
        attributes.set("width", double{std::max(1 / axis.scale, 1.0F)});
    }
    return apply("resample", {x}, attributes);
}

// The axes between which ONNX Runtime interpolates, whether or not they all change.
Integers interpolated_axes(const std::vector<Axis>& axes) {
    const auto keeps = [&](std::size_t d) { return axes[d].scale == 1; };
    if (axes.size() == 2 || axes.size() == 3) {
        return sequence(std::ssize(axes));
    }
    refuse_if(axes.size() < 4 || axes.size() > 5 || !keeps(0) ||
                  !(keeps(1) || (axes.size() == 4 && keeps(3))),
              "interpolation of integers along these axes");
    return axes.size() == 5 ? Integers{2, 3, 4} : keeps(1) ? Integers{2, 3} : Integers{1, 2};
}

// ONNX Runtime truncates a sum over the corners of a cell, so that sum is rounded here as it is
// there. For bytes whose channels are last, its weights are integers of 10 bits.
Value interpolated_integers(const Mapping& m, const std::vector<Axis>& axes) {
    const Integers moving = interpolated_axes(axes);
    const bool is_fixed_point = moving == Integers{1, 2} && size_of(m.in().type()) == 1;
    const float unit = is_fixed_point ? 1024 : 1;
    const DataType wide = is_fixed_point ? DataType::Int32 : DataType::Float32;
    struct Corner {
        Value pixels;
        Value weights;
    };
    std::vector<Corner> corners{{cast(m.in(), wide), {}}};
    for (auto d = moving.rbegin(); d != moving.rend(); ++d) {
        const Axis& axis = axes[*d];
        const std::vector<float> places = linear_places(m, axis);
        std::vector<Corner> doubled;
        for (const bool is_upper : {false, true}) {
            Integers sources;
            std::vector<float> shares;
            for (const float place : places) {
                const float below = std::floor(place);
                const float past =
                    is_fixed_point ? std::floor((place - below) * unit) : place - below;
                sources.push_back(inside(is_upper ? below + 1 : below, axis));
                shares.push_back(is_upper ? past : unit - past);
            }
            const Value indices = m.builder.integers(sources);
            const Value share = along(cast(m.builder.reals(shares), wide), *d, axes.size());
            for (const Corner& corner : corners) {
                doubled.push_back({gathered(corner.pixels, *d, indices),
                                   corner.weights ? corner.weights * share : share});
            }
        }
        corners = doubled;
    }
    Value sum;
    for (const Corner& corner : corners) {
        const Value term = corner.pixels * corner.weights;
        sum = sum ? sum + term : term;
    }
    return is_fixed_point ? cast(sum / sum.scalar(unit * unit), m.in().type())
                          : apply("truncate", {sum}, {{"bits", 32}}, m.in().type());
}

// x with the `extrapolation_value` wherever a crop reaches past the picture.
Value extrapolated(const Mapping& m, Value x, const std::vector<Axis>& axes) {
    const Value fill = apply("cast", {m.builder.reals({m.real("extrapolation_value", 0)})},
                             {{"saturate", 1}}, x.type());
    for (std::size_t d = 0; d < axes.size(); ++d) {
        Integers is_outside;
        for (const float place : coordinates(m, axes[d])) {
            is_outside.push_back(place < 0 || place > static_cast<float>(axes[d].from - 1) ? 1 : 0);
        }
        if (std::ranges::count(is_outside, 1) > 0) {
            x = select(along(m.builder.integers(is_outside, DataType::Bool), d, x.rank()), fill, x);
        }
    }
    return x;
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
    const bool antialias = m.flag("antialias");
    const bool has_floats = is_float(m.in().type());
    expect(!nearest || !antialias, "it has antialiasing in the mode nearest");
    refuse_if(m.flag("exclude_outside") && mode != "cubic" && !antialias,
              "exclude_outside in the mode " + mode);
    refuse_if(!has_floats && (mode == "cubic" || antialias), "cubic or antialiased integers");
    refuse_if(!nearest && m.in().type() == DataType::Bool, "interpolation of bool");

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
    const bool crops = transformation(m) == "tf_crop_and_resize";
    if (!crops && (nearest || (mode == "linear" && has_floats && !antialias))) {
        if (const std::optional<Value> resized = on_resizer(m, axes, nearest)) {
            return *resized;
        }
    }
    Value x = nearest ? m.in() : has_floats ? widened(m.in()) : interpolated_integers(m, axes);
    for (std::size_t d = axes.size(); (nearest || has_floats) && d-- > 0;) {
        x = axes[d].changes() ? resampled(m, x, d, axes[d], mode) : x;
    }
    x = cast(x, m.in().type());
    return crops ? extrapolated(m, x, axes) : x;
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
