// SPDX-License-Identifier: MIT
// Pools of x [N, C, ...]. The pooling engine takes plain windows along up to three axes. Any other
// pool goes an axis at a time: the taps of each window get an axis of their own, which is reduced.
#include <fmt/ranges.h>

#include <limits>
#include <utility>

#include "umd/graph/composites/windows.hpp"
#include "umd/graph/operators/common.hpp"
#include "umd/graph/operators/picture.hpp"

namespace npu::umd {

namespace {

struct PoolAxis {
    std::int64_t extent;
    WindowAxis window;
    std::int64_t overhang = 0;  // of the last window, past the padding
    // If there are any, they share the axis in place of a window that slides.
    std::int64_t bins = 0;

    WindowAxis overhanging() const {
        WindowAxis whole = window;
        whole.pad_after += overhang;
        return whole;
    }
    std::int64_t positions() const { return bins > 0 ? bins : overhanging().positions(extent); }
    std::int64_t first_of(std::int64_t bin) const { return bin * extent / bins; }
    std::int64_t length_of(std::int64_t bin) const {
        return divide_up((bin + 1) * extent, bins) - first_of(bin);
    }
};
using PoolAxes = std::vector<PoolAxis>;

PoolAxes adaptive_axes(const Attributes& given, const Shape& extents) {
    for (const char* name : {"window", "strides", "dilations", "padding"}) {
        expect(!given.has(name), "it has both a size and the attribute '{}'", name);
    }
    const Shape size = spatial_list(given, "size", extents.size(), 1);
    PoolAxes axes;
    for (std::size_t d = 0; d < extents.size(); ++d) {
        expect(extents[d] > 0, "its pictures of {} have no pixel to pool", extents);
        const std::int64_t step = extents[d] / size[d];
        axes.push_back(extents[d] % size[d] == 0 ? PoolAxis{extents[d], {step, step}}
                                                 : PoolAxis{extents[d], {}, 0, size[d]});
    }
    return axes;
}

PoolAxes axes_of(const Call& c) {
    const Attributes& given = c.attributes();
    const Shape extents = spatial_extents(c.in());
    if (given.has("size")) {
        return adaptive_axes(given, extents);
    }
    expect(given.has("window"), "it has neither a window nor a size");
    PoolAxes axes;
    for (WindowAxis window : window_axes(given, spatial_list(given, "window", extents.size(), 1))) {
        window.dilation = window.size == 1 ? 1 : window.dilation;
        PoolAxis& axis = axes.emplace_back(PoolAxis{extents[axes.size()], window});
        // Rounding up adds a window that overhangs, unless that would start in the padding.
        const std::int64_t end = window.pad_before + axis.extent;
        const std::int64_t room = end + window.pad_after - window.span();
        const std::int64_t start = round_up(std::max<std::int64_t>(room, 0), window.stride);
        if (given.flag("ceil_mode") && start < end && room > -window.stride) {
            axis.overhang = start - room;
        }
    }
    return axes;
}

// For each position, the taps that lie on the picture, or on that and its padding.
Integers tap_counts(const PoolAxis& axis, bool with_padding) {
    const WindowAxis& w = axis.window;
    const std::int64_t low = with_padding ? 0 : w.pad_before;
    const std::int64_t high = w.pad_before + axis.extent + (with_padding ? w.pad_after : 0);
    Integers counts = sequence(axis.positions());
    for (std::int64_t& i : counts) {
        const auto before = [&](std::int64_t place) {
            return std::min(divide_up(std::max<std::int64_t>(place - i * w.stride, 0), w.dilation),
                            w.size);
        };
        i = axis.bins > 0 ? axis.length_of(i) : before(high) - before(low);
    }
    refuse_if(std::ranges::count(counts, 0) > 0, "a window that lies wholly in the padding");
    return counts;
}

// x with two axes in place of axis d: the positions and their taps.
Value taps_along(const Value& x, std::size_t d, const PoolAxis& axis, const Value& fill) {
    if (axis.bins == 0) {
        return windows_along(x, d, axis.overhanging(), fill);
    }
    const Integers lengths = tap_counts(axis, false);
    const std::int64_t most = std::ranges::max(lengths);
    Integers places = sequence(element_count({axis.bins, most}));
    for (std::int64_t& i : places) {
        i = i % most < lengths[i / most] ? axis.first_of(i / most) + i % most : axis.extent;
    }
    Integers amounts(2 * x.rank());
    amounts[2 * d + 1] = std::ranges::min(lengths) < most ? 1 : 0;
    return gathered(padded(x, amounts, fill), d,
                    reshaped(x.builder().integers(places, DataType::Int32), {axis.bins, most}));
}

Attributes over_taps(std::size_t d, Attributes attributes = {}) {
    attributes.set("axes", Integers{static_cast<std::int64_t>(d) + 1});
    return attributes;
}

bool suits_engine(const Call& c, const PoolAxes& axes) {
    std::int64_t taps = 1;
    std::int64_t positions = 1;
    for (const PoolAxis& axis : axes) {
        const WindowAxis w = axis.overhanging();
        if (axis.bins > 0 || w.dilation > 1 || std::max(w.size, w.stride) > kMaxWindowField ||
            std::max(w.pad_before, w.pad_after) >= w.size) {
            return false;
        }
        taps = element_count({taps, w.size});
        positions = element_count({positions, axis.positions()});
    }
    const Tensor& x = c.in().tensor();
    return axes.size() <= 3 && (taps <= kMaxPoolTaps || positions <= 1024) &&
           (is_real(x) || has_type(x, {DataType::UInt8, DataType::Int8, DataType::Int16}));
}

// Here and below, x has its channels last. A volume is pooled frame by frame, and then as a picture
// whose rows are the frames.
Value on_engine(Value x, const PoolAxes& axes, std::string_view kind, const Attributes& manner) {
    const auto pool = [&](const Shape& picture, const WindowAxis& down, const WindowAxis& across) {
        Attributes attributes = steps_of(down, across);
        attributes.set("window", Integers{down.size, across.size});
        for (const auto& [name, value] : manner.values()) {
            attributes.set(name, value);
        }
        x = apply(kind, {reshaped(x, picture)}, attributes);
    };
    const Shape s = x.shape();
    const std::size_t last = axes.size();
    Shape shape = s;
    for (std::size_t d = 0; d < last; ++d) {
        shape[d + 1] = axes[d].positions();
    }
    pool({element_count({s[0], last == 3 ? s[1] : 1}), last > 1 ? s[last - 1] : 1, s[last],
          s.back()},
         last > 1 ? axes[last - 2].overhanging() : WindowAxis(), axes.back().overhanging());
    if (last == 3 && (axes[0].window.size > 1 || axes[0].window.stride > 1)) {
        pool({s[0], s[1], element_count({shape[2], shape[3]}), s[4]}, axes[0].overhanging(), {});
    }
    return reshaped(x, shape);
}

Value averaged_by_axes(const Call& c, Value x, const PoolAxes& axes) {
    refuse_if(!is_float(x.type()) && !is_plain_integer(x.tensor()),
              "quantized values and a window that the pooling engine lacks");
    refuse_if(!is_float(x.type()) && size_of(x.type()) < 4,
              fmt::format("{} and a window that the pooling engine lacks", name_of(x.type())));
    x = is_float(x.type()) ? widened(x) : x;
    const std::int64_t stated = c.attributes().integer("divisor");
    Value divisor = x.scalar(1);
    std::int64_t common = 1;
    for (std::size_t d = 1; d <= axes.size(); ++d) {
        const Integers counts = tap_counts(axes[d - 1], c.attributes().flag("count_padding"));
        x = apply("sum", {taps_along(x, d, axes[d - 1], {})}, over_taps(d));
        if (counts.empty() || std::ranges::min(counts) == std::ranges::max(counts)) {
            common = element_count({common, counts.empty() ? 1 : counts[0]});
        } else if (stated == 0) {
            divisor = divisor * along(cast(c.builder.integers(counts), x.type()), d, x.rank());
        }
    }
    const std::int64_t factor = stated != 0 ? stated : common;
    const bool is_exact = !is_float(x.type());
    return x / (divisor * (is_exact ? x.whole(factor) : x.scalar(static_cast<double>(factor))));
}

Values average_pool(const Call& c, const Encoding&) {
    const PoolAxes axes = axes_of(c);
    PoolAxes bare = axes;
    Integers borders(2 * c.in().rank());
    for (std::size_t d = 0; d < axes.size() && c.attributes().flag("count_padding"); ++d) {
        borders[2 * d + 2] = std::exchange(bare[d].window.pad_before, 0);
        borders[2 * d + 3] = std::exchange(bare[d].window.pad_after, 0);
        bare[d].extent += borders[2 * d + 2] + borders[2 * d + 3];
    }
    // A volume takes two means, and integers would be rounded after each.
    const bool is_volume = axes.size() == 3;
    Value x = with_channels_last(c.in());
    if (c.attributes().integer("divisor") != 0 || !suits_engine(c, bare) ||
        (is_volume && !is_float(x.type()))) {
        x = averaged_by_axes(c, x, axes);
    } else {
        x = on_engine(padded(is_volume ? widened(x) : x, borders), bare, "average_pool_2d", {});
    }
    return {with_channels_first(cast(x, c.in().type()))};
}

Value lowest_of(const Value& x) {
    return is_float(x.type()) ? x.scalar(-HUGE_VAL) : x.whole(range_of(x.type()).min);
}

// Where an axis is pooled by itself, no tap is the window's first.
Attributes nan_rule(const Call& c) {
    return {{"nan", c.attributes().text("nan") == "propagate" ? "propagate" : "ignore"}};
}

Values max_pool(const Call& c, const Encoding&) {
    const PoolAxes axes = axes_of(c);
    Value x = with_channels_last(c.in());
    if (suits_engine(c, axes)) {
        const Attributes stated{{"nan", c.attributes().text("nan")}};
        return {with_channels_first(
            on_engine(x, axes, "max_pool_2d", axes.size() < 3 ? stated : nan_rule(c)))};
    }
    for (std::size_t d = 1; d <= axes.size(); ++d) {
        tap_counts(axes[d - 1], false);
        x = apply("reduce_max", {taps_along(x, d, axes[d - 1], lowest_of(x))},
                  over_taps(d, nan_rule(c)));
    }
    return {with_channels_first(x)};
}

// Each pixel has a key, and among equal values the least key wins. That is its index, or for a NaN
// that propagates, a negative number that falls as the index rises.
Values max_pool_indices(const Call& c, const Encoding&) {
    const PoolAxes axes = axes_of(c);
    constexpr std::int64_t kNoKey = std::numeric_limits<std::int32_t>::max();
    refuse_if(element_count(spatial_extents(c.in())) >= kNoKey, "a picture of 2^31 pixels");
    Value x = with_channels_last(c.in());
    Value keys;
    for (std::size_t d = 1; d <= axes.size(); ++d) {
        tap_counts(axes[d - 1], false);
        const std::int64_t extent = axes[d - 1].extent;
        const Value own = along(c.builder.integers(sequence(extent), DataType::Int32), d, x.rank());
        keys = keys ? keys * keys.whole(extent) + own : own;
    }
    const bool has_nan_keys = is_float(x.type()) && c.attributes().text("nan") == "propagate";
    if (has_nan_keys) {
        keys = select(is_nan(x), keys.whole(-1) - keys, keys);
    } else if (is_float(x.type())) {
        x = select(is_nan(x), lowest_of(x), x);
    }
    for (std::size_t d = 1; d <= axes.size(); ++d) {
        const Value taps = taps_along(x, d, axes[d - 1], lowest_of(x));
        const Value best = reduced("reduce_max", taps, {static_cast<std::int64_t>(d) + 1},
                                   {{"nan", has_nan_keys ? "propagate" : "first"}});
        const Value candidates = select(apply("less", {taps, best}), keys.whole(kNoKey),
                                        taps_along(keys, d, axes[d - 1], keys.whole(kNoKey)));
        keys = apply("reduce_min", {candidates}, over_taps(d));
        x = reshaped(best, keys.shape());
    }
    keys = has_nan_keys ? apply("maximum", {keys, keys.whole(-1) - keys}) : keys;
    return {with_channels_first(cast(keys, DataType::Int64))};
}

Specs pool_attributes(const Specs& own) {
    Specs specs{
        omissible("window", List),  omissible("strides", List), omissible("dilations", List),
        omissible("padding", List), flag("ceil_mode"),          omissible("size", List)};
    specs.insert(specs.end(), own.begin(), own.end());
    return specs;
}

}  // namespace

Operators composite_pooling() {
    Operator indices = composite(
        "max_pool_indices",
        "Where `max_pool` finds each value, as an int64 index among one channel's pixels. Of equal "
        "values it is the first, and of NaNs that propagate the last.",
        {1, 1}, pool_attributes({nan_mode()}), max_pool_indices);
    indices.traits = kGivesIndex;
    return {
        composite("average_pool",
                  "The mean of each window of x [N, C, ...], or its sum over a `divisor`. With "
                  "`size` in place of `window`, that many windows share each axis.",
                  {1, 1}, pool_attributes({flag("count_padding"), {"divisor", Integer, 0}}),
                  average_pool),
        composite("max_pool",
                  "The greatest value in each window of x [N, C, ...], which are those of "
                  "`average_pool`. `nan` can be `first` only for a plain window along one or two "
                  "axes, and is otherwise taken for `ignore`.",
                  {1, 1}, pool_attributes({nan_mode()}), max_pool),
        indices,
    };
}

}  // namespace npu::umd
