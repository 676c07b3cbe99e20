// SPDX-License-Identifier: MIT
// Interpolation along one axis, at places that are known at compile time. Each framework rounds
// those in its own way, so a front end states them, and the taps and their weights are found here.
#include "umd/graph/composites/resizing.hpp"

#include "umd/graph/composites/windows.hpp"
#include "umd/graph/operators/common.hpp"

namespace npu::umd {

namespace {

// The sum of up to this many terms is one chain of element-wise steps.
constexpr std::int64_t kMostChainedTaps = 4;

struct Tap {
    std::int64_t source;
    float weight;
};
using Taps = std::vector<Tap>;

class Filter {
public:
    Filter(const Attributes& given, std::int64_t extent)
        : last_(extent - 1),
          reach_(given.text("filter") == "cubic" ? 2 : 1),
          a_(static_cast<float>(given.real("coefficient"))),
          width_(static_cast<float>(given.real("width", 0))),
          excludes_outside_(given.flag("exclude_outside")) {
        expect(!given.has("width") || (width_ >= 1 && width_ <= kFarthestPixel),
               "its filter has the width {}", width_);
    }

    std::int64_t most_taps() const {
        return width_ == 0 ? 2 * reach_ : 2 * std::llround(std::ceil(support())) + 1;
    }

    Taps taps_at(float place) const {
        Taps taps = width_ == 0 ? neighbours(place) : covered(place);
        float total = 0;
        for (const Tap& tap : taps) {
            total += tap.weight;
        }
        if ((width_ != 0 || excludes_outside_) && total != 0) {
            for (Tap& tap : taps) {
                tap.weight /= total;
            }
        }
        return taps;
    }

private:
    float support() const { return static_cast<float>(reach_) * width_; }

    float weight(float distance) const {
        const float d = std::abs(distance);
        if (d >= static_cast<float>(reach_)) {
            return 0;
        }
        if (reach_ == 1) {
            return 1 - d;
        }
        return d <= 1 ? ((a_ + 2) * d - (a_ + 3)) * d * d + 1 : a_ * (((d - 5) * d + 8) * d - 4);
    }

    std::int64_t inside(std::int64_t pixel) const {
        return std::clamp<std::int64_t>(pixel, 0, last_);
    }

    Taps neighbours(float place) const {
        const std::int64_t below = std::llround(std::floor(place));
        Taps taps;
        for (std::int64_t pixel = below + 1 - reach_; pixel <= below + reach_; ++pixel) {
            const bool is_excluded = excludes_outside_ && inside(pixel) != pixel;
            taps.push_back(
                {inside(pixel), is_excluded ? 0 : weight(place - static_cast<float>(pixel))});
        }
        return taps;
    }

    // The pixels whose centres the widened filter covers, each once.
    Taps covered(float place) const {
        const float centre = place + 0.5F;
        const auto edge = [](float at) { return std::llround(std::floor(at + 0.5)); };
        Taps taps;
        for (std::int64_t pixel = edge(centre - support()); pixel < edge(centre + support());
             ++pixel) {
            if (taps.empty() || taps.back().source != inside(pixel)) {
                taps.push_back({inside(pixel), 0});
            }
            if (!excludes_outside_ || inside(pixel) == pixel) {
                taps.back().weight += weight((static_cast<float>(pixel) - centre + 0.5F) / width_);
            }
        }
        return taps.empty() ? Taps{{inside(edge(place)), 1}} : taps;
    }

    std::int64_t last_;
    std::int64_t reach_;
    float a_;
    float width_;
    bool excludes_outside_;
};

// Every position gets as many taps. They are made by splitting one, since a further tap with the
// weight 0 would turn an infinity into NaN.
void level(std::vector<Taps>& rows) {
    const std::size_t most = std::ranges::max(rows, {}, &Taps::size).size();
    for (Taps& taps : rows) {
        Tap& heaviest = *std::ranges::max_element(taps, {}, &Tap::weight);
        heaviest.weight /= static_cast<float>(most - taps.size() + 1);
        taps.resize(most, Tap(heaviest));
    }
}

// Taps `first` to `first + count` of each row times their weights, as [..., rows * count, ...].
Value terms(const Value& x, std::size_t axis, const std::vector<Taps>& rows, std::size_t first,
            std::size_t count) {
    Integers sources;
    std::vector<float> weights;
    for (const Taps& taps : rows) {
        for (std::size_t i = first; i < first + count; ++i) {
            sources.push_back(taps[i].source);
            weights.push_back(taps[i].weight);
        }
    }
    return gathered(x, axis, x.builder().integers(sources, DataType::Int32)) *
           along(x.builder().reals(weights), axis, x.rank());
}

Value weighted_sums(const Value& x, std::size_t axis, const std::vector<Taps>& rows) {
    const std::int64_t count = std::ssize(rows[0]);
    if (count <= kMostChainedTaps) {
        Value sum = terms(x, axis, rows, 0, 1);
        for (std::int64_t tap = 1; tap < count; ++tap) {
            sum = sum + terms(x, axis, rows, tap, 1);
        }
        return sum;
    }
    const Value apart = windows_along(terms(x, axis, rows, 0, count), axis, {count, count});
    return apply("sum", {apart}, {{"axes", Integers{static_cast<std::int64_t>(axis) + 1}}});
}

Values resample(const Call& c, const Encoding& result) {
    const Value x = widened(c.in());
    const std::size_t axis = c.attributes().integer("axis");
    const Integers positions = c.attributes().integers("positions");
    expect(x.shape()[axis] > 0 && !positions.empty(), "it has no pixel to read, or none to give");
    const Filter filter(c.attributes(), x.shape()[axis]);
    // The work and the tables are within the limit for a table.
    sequence(element_count({std::ssize(positions), filter.most_taps()}) / kMostChainedTaps);
    std::vector<Taps> rows;
    rows.reserve(positions.size());
    for (const std::int64_t position : positions) {
        rows.push_back(
            filter.taps_at(static_cast<float>(static_cast<double>(position) / kPositionsPerPixel)));
    }
    level(rows);
    // With the channels last, the device moves whole pixels.
    const Value y = axis + 1 == x.rank() && x.rank() > 2
                        ? with_channels_first(weighted_sums(with_channels_last(x), axis - 1, rows))
                        : weighted_sums(x, axis, rows);
    return {cast(y, result.type)};
}

}  // namespace

Operators composite_resizing() {
    constexpr auto kFarthest = static_cast<std::int64_t>(kFarthestPixel * kPositionsPerPixel);
    return {
        composite("resample",
                  "x interpolated along an axis at `positions`, which count 2^32 to a pixel. The "
                  "edge repeats, unless the taps outside are excluded. With a `width` the filter "
                  "is that many times as wide, against aliasing.",
                  {1, 1},
                  {{"axis", Axis},
                   {"positions", List, {}, -kFarthest, kFarthest},
                   choice("filter", {"linear", "cubic"}),
                   {"coefficient", Finite, -0.75},
                   omissible("width", Finite),
                   flag("exclude_outside")},
                  resample),
    };
}

}  // namespace npu::umd
