// SPDX-License-Identifier: MIT
// A convolution whose taps are moved by offsets that are data.
#include <fmt/ranges.h>

#include <array>

#include "umd/common/error.hpp"
#include "umd/graph/composites/windows.hpp"

namespace npu::umd {

namespace {

// One of the two pixels between which a point lies along an axis.
struct Neighbour {
    Value index;
    Value is_inside;
    Value weight;
};

// A point a whole pixel or more off the picture has no neighbour on it, and finite weights.
std::array<Neighbour, 2> neighbours_of(const Value& place, std::int64_t extent) {
    const Value is_near =
        apply("logical_and", {apply("less", {place.scalar(-1), place}),
                              apply("less", {place, place.scalar(static_cast<double>(extent))})});
    const Value at = select(is_near, place, place.scalar(-2));
    const Value below = apply("floor", {at});
    const Value past = select(is_nan(place), place, at - below);
    const auto neighbour = [&](const Value& index, const Value& weight) {
        const Value is_inside = apply("logical_and", {apply("less_equal", {index.whole(0), index}),
                                                      apply("less", {index, index.whole(extent)})});
        return Neighbour{index, is_inside, weight};
    };
    const Value first = cast(below, DataType::Int32);
    return {neighbour(first, past.scalar(1) - past), neighbour(first + 1, past)};
}

// Where each tap of each position would lie without offsets, as [positions, taps].
Value resting_places(Builder& builder, const WindowAxis& window, std::int64_t positions) {
    std::vector<float> places;
    for (const std::int64_t i : sequence(element_count({positions, window.size}))) {
        const std::int64_t start = i / window.size * window.stride - window.pad_before;
        places.push_back(static_cast<float>(start + i % window.size * window.dilation));
    }
    return builder.reals(places);
}

}  // namespace

// The taps are gathered into columns, which a convolution of single pixels multiplies.
Values deformable_convolution(const Call& c, const Encoding& result) {
    const Shape s = c.in(0).shape();
    const Shape w = c.in(1).shape();
    expect(s.size() >= 3 && w.size() == s.size(), "its input and weights differ in rank");
    refuse_if(s.size() != 4, "pictures that do not have two axes");
    const WindowAxes axes = window_axes(c.attributes(), {w[2], w[3]});
    const std::int64_t rows = axes[0].positions(s[2]);
    const std::int64_t columns = axes[1].positions(s[3]);
    const std::int64_t sets = c.attributes().integer("offset_groups");
    const std::int64_t taps = element_count({sets, w[2], w[3]});
    expect(w[1] > 0 && s[1] > 0 && s[1] % w[1] == 0 && s[1] % sets == 0,
           "weights of {} and {} groups of offsets do not fit an input of shape {}", w, sets, s);
    expect(c.in(2).shape() == Shape{s[0], element_count({taps, 2}), rows, columns} &&
               (!c.in(4) || c.in(4).shape() == Shape{s[0], taps, rows, columns}),
           "its offsets or its mask do not fit {} taps at {}x{} positions", taps, rows, columns);
    expect(!c.in(3) || c.in(3).shape() == Shape{w[0]}, "its bias is no list of {}", w[0]);

    // The points are [N, rows, columns, height, width, sets], and the last pixel is of zeros.
    const auto of_points = [&](const Value& x, std::int64_t count, std::int64_t which) {
        const Shape apart{s[0], sets, w[2], w[3], count, rows, columns};
        const Value part = sliced(reshaped(widened(x), apart), 4, which, 1);
        return transposed(reshaped(part, {s[0], sets, w[2], w[3], rows, columns}),
                          {0, 4, 5, 2, 3, 1});
    };
    const Value down = of_points(c.in(2), 2, 0) +
                       reshaped(resting_places(c.builder, axes[0], rows), {rows, 1, w[2], 1, 1});
    const Value across =
        of_points(c.in(2), 2, 1) +
        reshaped(resting_places(c.builder, axes[1], columns), {columns, 1, w[3], 1});
    const std::int64_t pixels = element_count({s[0], s[2], s[3], sets});
    const Value table =
        padded(reshaped(with_channels_last(widened(c.in(0))), {pixels, s[1] / sets}), {0, 1, 0, 0});
    const Value picture = along(c.builder.integers(sequence(s[0]), DataType::Int32), 0, 6);
    const Value set = c.builder.integers(sequence(sets), DataType::Int32);

    const std::array<Neighbour, 2> sides = neighbours_of(across, s[3]);
    const Shape each = concatenated(down.shape(), {1});
    Value sum;
    for (const Neighbour& y : neighbours_of(down, s[2])) {
        for (const Neighbour& x : sides) {
            const Value pixel = (y.index + picture * set.whole(s[2])) * set.whole(s[3]) + x.index;
            const Value index = select(apply("logical_and", {y.is_inside, x.is_inside}),
                                       pixel * set.whole(sets) + set, set.whole(pixels));
            const Value term = gathered(table, 0, index) * reshaped(y.weight * x.weight, each);
            sum = sum ? sum + term : term;
        }
    }
    sum = c.in(4) ? sum * reshaped(of_points(c.in(4), 1, 0), each) : sum;
    const Value stacks =
        swapped(reshaped(sum, {s[0], rows, columns, w[2] * w[3], s[1] / w[1], w[1]}), 3, 4);
    const Values inputs{
        reshaped(stacks, {s[0], rows, columns, element_count({s[1], w[2], w[3]})}),
        reshaped(with_channels_last(c.in(1)), {w[0], 1, 1, element_count({w[1], w[2], w[3]})}),
        c.in(3)};
    return {with_channels_first(apply("conv_2d", inputs, {}, result))};
}

}  // namespace npu::umd
