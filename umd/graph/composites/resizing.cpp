// SPDX-License-Identifier: MIT
// Interpolation along one axis, at places that are known at compile time. Each framework rounds
// those in its own way, so a front end states them, and the taps and their weights are found here.
#include "umd/graph/composites/resizing.hpp"

#include <span>

#include "umd/graph/builder.hpp"
#include "umd/graph/operators/common.hpp"

namespace npu::umd {

namespace {

// The sum of up to this many terms is one chain of element-wise steps.
constexpr std::int64_t kMostChainedTaps = 4;
constexpr std::int64_t kMostTaps = 1 << 24;

struct Tap {
    std::int64_t source;
    float weight;
};
using Taps = std::vector<Tap>;

// The pixels that a filter reads on each side.
std::int64_t reach_of(const std::string& filter) {
    return filter == "cubic" ? 2 : filter == "linear" ? 1 : 0;
}

class Filter {
public:
    Filter(const Attributes& given, std::int64_t extent)
        : last_(extent - 1),
          reach_(reach_of(given.text("filter"))),
          a_(static_cast<float>(given.real("coefficient"))),
          width_(static_cast<float>(given.real("width", 0))),
          excludes_outside_(given.flag("exclude_outside")) {
        expect(!given.has("width") || (width_ >= 1 && width_ <= kFarthestPixel),
               "its filter has the width {}", width_);
    }

    std::int64_t most_taps() const {
        return width_ == 0 ? std::max<std::int64_t>(2 * reach_, 1)
                           : 2 * std::llround(std::ceil(support())) + 1;
    }

    Taps taps_at(float place) const {
        if (reach_ == 0) {
            return {{inside(std::llround(place)), 1}};
        }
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

// Of x [outer, pixels, inner]: taps `first` to `first + count` of each row, as [outer, rows, count,
// inner]. Indices with two axes also keep the passes from choosing another layout for the gather.
Value picked(const Value& x, const std::vector<Taps>& rows, std::int64_t first,
             std::int64_t count) {
    Integers sources;
    for (const Taps& taps : rows) {
        std::ranges::transform(std::span(taps).subspan(first, count), std::back_inserter(sources),
                               &Tap::source);
    }
    const Value indices = x.builder().integers(sources, DataType::Int32);
    return gathered(x, 1, reshaped(indices, {std::ssize(rows), count}));
}

// The same times their weights.
Value terms(const Value& x, const std::vector<Taps>& rows, std::int64_t first, std::int64_t count) {
    std::vector<float> weights;
    for (const Taps& taps : rows) {
        std::ranges::transform(std::span(taps).subspan(first, count), std::back_inserter(weights),
                               &Tap::weight);
    }
    return picked(x, rows, first, count) *
           reshaped(x.builder().reals(weights), {std::ssize(rows), count, 1});
}

Value weighted_sums(const Value& x, const std::vector<Taps>& rows) {
    const std::int64_t count = std::ssize(rows[0]);
    if (count > kMostChainedTaps) {
        return reduced("sum", terms(x, rows, 0, count), {2});
    }
    Value sum = terms(x, rows, 0, 1);
    for (std::int64_t tap = 1; tap < count; ++tap) {
        sum = sum + terms(x, rows, tap, 1);
    }
    return sum;
}

// An order of the axes in which many elements follow each pixel of this one, since the device moves
// a run of them at a time. Many channels go last, which is where a convolution has them.
Integers order_for(const Shape& shape, std::size_t axis) {
    constexpr std::int64_t kLongRun = 8;
    Integers order = sequence(std::ssize(shape));
    const auto place = order.begin() + static_cast<std::ptrdiff_t>(axis);
    if (axis > 1 && shape[1] >= kLongRun) {
        std::rotate(order.begin() + 1, order.begin() + 2, order.end());
    } else if (axis > 0 && element_count(dimensions(shape, axis + 1, shape.size())) < kLongRun) {
        std::iter_swap(place - 1, place);
    }
    return order;
}

Values resample(const Call& c, const Encoding&) {
    const Shape shape = c.in().shape();
    const std::int64_t axis = c.attributes().integer("axis");
    const Integers positions = c.attributes().integers("positions");
    expect(shape[axis] > 0 && !positions.empty(), "it has no pixel to read, or none to give");
    const Filter filter(c.attributes(), shape[axis]);
    refuse_if(element_count({std::ssize(positions), filter.most_taps()}) > kMostTaps,
              "more than 2^24 taps along an axis");
    std::vector<Taps> rows;
    rows.reserve(positions.size());
    for (const std::int64_t position : positions) {
        rows.push_back(
            filter.taps_at(static_cast<float>(static_cast<double>(position) / kPositionsPerPixel)));
    }
    level(rows);

    const Integers order = order_for(shape, axis);
    const std::size_t d = inverse(order)[axis];
    Shape lying = permuted(shape, order);
    const Value x = reshaped(transposed(c.in(), order),
                             {element_count(dimensions(lying, 0, d)), lying[d],
                              element_count(dimensions(lying, d + 1, lying.size()))});
    const Value y = c.attributes().text("filter") == "nearest"
                        ? picked(x, rows, 0, 1)
                        : cast(weighted_sums(widened(x), rows), x.type());
    lying[d] = std::ssize(rows);
    return {transposed(reshaped(y, lying), inverse(order))};
}

}  // namespace

Operators composite_resizing() {
    constexpr auto kFarthest = static_cast<std::int64_t>(kFarthestPixel * kPositionsPerPixel);
    return {
        composite("resample",
                  "x interpolated along an axis at `positions`, which count 2^32 to a pixel. The "
                  "edge repeats, unless the taps outside are excluded. With a `width` the filter "
                  "is that many times as wide, against aliasing. Only `nearest` takes integers.",
                  {1, 1},
                  {{"axis", Axis},
                   {"positions", List, {}, -kFarthest, kFarthest},
                   choice("filter", {"linear", "cubic", "nearest"}),
                   {"coefficient", Finite, -0.75},
                   omissible("width", Finite),
                   flag("exclude_outside")},
                  resample),
    };
}

}  // namespace npu::umd
