// SPDX-License-Identifier: MIT
#include "umd/graph/composites/windows.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "umd/common/error.hpp"

namespace npu::umd {

namespace {

// A product of two such numbers does not overflow.
constexpr std::int64_t kMostField = (std::int64_t{1} << 31) - 1;

// The shape with these extents in place of `count` of its own.
Shape spliced(const Shape& shape, std::size_t axis, std::size_t count, const Shape& extents) {
    return concatenated(concatenated(dimensions(shape, 0, axis), extents),
                        dimensions(shape, axis + count, shape.size()));
}

Value padded_along(const Value& x, std::size_t axis, std::int64_t before, std::int64_t after,
                   const Value& fill = {}) {
    Integers amounts(2 * x.rank());
    amounts[2 * axis] = before;
    amounts[2 * axis + 1] = after;
    return padded(x, amounts, fill);
}

// Where each tap of each position lies on the axis without its padding.
Integers places_of(const WindowAxis& window, std::int64_t positions) {
    Integers places = sequence(element_count({positions, window.size}));
    for (std::int64_t& i : places) {
        i = i / window.size * window.stride + i % window.size * window.dilation - window.pad_before;
    }
    return places;
}

}  // namespace

Shape spatial_extents(const Value& x) {
    expect(x.rank() >= 3, "a tensor of shape {} has no spatial axis", x.shape());
    return dimensions(x.shape(), 2, x.rank());
}

Value with_channels_last(const Value& x) {
    Integers axes = sequence(std::ssize(x.shape()));
    std::rotate(axes.begin() + 1, axes.begin() + 2, axes.end());
    return transposed(x, axes);
}

Value with_channels_first(const Value& x) {
    Integers axes = sequence(std::ssize(x.shape()));
    std::rotate(axes.begin() + 1, axes.end() - 1, axes.end());
    return transposed(x, axes);
}

Integers spatial_list(const Attributes& attributes, std::string_view name, std::size_t count,
                      std::int64_t least) {
    Integers values = attributes.integers(name, Integers(count, least));
    const auto fits = [&](std::int64_t value) { return value >= least && value <= kMostField; };
    expect(values.size() == count && std::ranges::all_of(values, fits),
           "its {} {} are not {} values of at least {}", name, values, count, least);
    return values;
}

WindowAxes window_axes(const Attributes& attributes, const Shape& window) {
    const Integers strides = spatial_list(attributes, "strides", window.size(), 1);
    const Integers dilations = spatial_list(attributes, "dilations", window.size(), 1);
    const Integers padding = spatial_list(attributes, "padding", 2 * window.size(), 0);
    WindowAxes axes;
    for (std::size_t d = 0; d < window.size(); ++d) {
        expect(window[d] > 0 && window[d] <= kMostField, "it has a window of {}", window);
        axes.push_back({window[d], strides[d], dilations[d], padding[2 * d], padding[2 * d + 1]});
    }
    return axes;
}

Attributes steps_of(const WindowAxis& y, const WindowAxis& x) {
    return {{"strides", Integers{y.stride, x.stride}},
            {"padding", Integers{y.pad_before, y.pad_after, x.pad_before, x.pad_after}}};
}

Value windows_along(const Value& x, std::size_t axis, const WindowAxis& window, const Value& fill) {
    const std::int64_t positions = window.positions(x.shape()[axis]);
    const Shape shape = spliced(x.shape(), axis, 1, {positions, window.size});
    const Value whole = padded_along(x, axis, window.pad_before, window.pad_after, fill);
    if (window.size == 1) {
        return reshaped(sliced(whole, axis, 0, positions, window.stride), shape);
    }
    if (positions <= 1 || (window.dilation == 1 && window.stride == window.size)) {
        return reshaped(sliced(whole, axis, 0, positions * window.size, window.dilation), shape);
    }
    // The indices are evenly spaced, so the compiler makes a view of this.
    const Value places = x.builder().integers(
        places_of({window.size, window.stride, window.dilation}, positions), DataType::Int32);
    return gathered(whole, axis, reshaped(places, {positions, window.size}));
}

// Each place gathers the taps that fall on it, and a zero for each that it has fewer than others.
Value overlap_added(const Value& x, std::size_t axis, const WindowAxis& window,
                    std::int64_t extent) {
    const Integers places = places_of(window, x.shape()[axis]);
    const std::int64_t zero = std::ssize(places);
    const auto is_inside = [&](std::int64_t place) { return place >= 0 && place < extent; };
    Integers counts(sequence(extent).size());
    std::int64_t most = 1;
    for (const std::int64_t place : places) {
        most = is_inside(place) ? std::max(most, ++counts[place]) : most;
    }
    Integers sources(sequence(extent * most).size(), zero);
    for (std::int64_t tap = 0; tap < zero; ++tap) {
        if (const std::int64_t place = places[tap]; is_inside(place)) {
            sources[place * most + --counts[place]] = tap;
        }
    }
    const Value taps = padded_along(reshaped(x, spliced(x.shape(), axis, 2, {zero})), axis, 0,
                                    std::ranges::count(sources, zero) > 0 ? 1 : 0);
    const Value indices = x.builder().integers(sources, DataType::Int32);
    const Value terms = gathered(taps, axis, reshaped(indices, {extent, most}));
    return most == 1
               ? reshaped(terms, spliced(x.shape(), axis, 2, {extent}))
               : apply("sum", {terms}, {{"axes", Integers{static_cast<std::int64_t>(axis) + 1}}});
}

}  // namespace npu::umd
