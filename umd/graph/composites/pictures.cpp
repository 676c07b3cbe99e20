// SPDX-License-Identifier: MIT
// Layers on signals and pictures as ONNX and PyTorch have them, with the channels first. The device
// has them last, so each transposes on its way in and out, and a pass cancels those between layers.
#include <fmt/ranges.h>

#include "umd/graph/composites/windows.hpp"
#include "umd/graph/operators/common.hpp"

namespace npu::umd {

namespace {

// From NCHW, or OIHW. A signal becomes a picture of one row.
Value channels_last(const Value& x) {
    if (x.rank() == 4) {
        return transposed(x, {0, 2, 3, 1});
    }
    return reshaped(swapped(x), {x.shape()[0], 1, x.shape()[2], x.shape()[1]});
}

Value channels_first(const Value& x, std::size_t rank) {
    if (rank == 4) {
        return transposed(x, {0, 3, 1, 2});
    }
    return swapped(reshaped(x, {x.shape()[0], x.shape()[2], x.shape()[3]}));
}

// An attribute with `each` values for each spatial axis, as those for a height and a width.
Integers spatial(const Call& c, std::string_view name, std::int64_t neutral, std::size_t each = 1) {
    const std::size_t count = each * (c.in().rank() - 2);
    const Integers values = spatial_list(c.attributes(), name, count, neutral);
    return concatenated(Integers(2 * each - count, neutral), values);
}

Attributes strides_and_padding(const Call& c) {
    return {{"strides", spatial(c, "strides", 1)}, {"padding", spatial(c, "padding", 0, 2)}};
}

bool is_volume(const Call& c) {
    const std::size_t axes = spatial_extents(c.in()).size();
    expect(c.in(1).rank() == c.in().rank(), "its input and weights differ in rank");
    refuse_if(axes > 3, "more than three spatial axes");
    return axes == 3;
}

void expect_bias(const Call& c, std::int64_t channels) {
    if (const Value bias = c.in(2)) {
        expect(bias.shape() == Shape{channels}, "its bias has the shape {} in place of [{}]",
               bias.shape(), channels);
    }
}

Values convolution(const Call& c, const Encoding& result) {
    const bool has_depth = is_volume(c);
    expect_bias(c, c.in(1).shape()[0]);
    if (has_depth) {
        return {volume_convolution(c, result)};
    }
    const Value weights = channels_last(c.in(1));
    const Value x = channels_last(c.in(0));
    Attributes steps = strides_and_padding(c);
    steps.set("dilations", spatial(c, "dilations", 1));
    return {channels_first(apply("conv_2d", {x, weights, c.in(2)}, steps, result), c.in().rank())};
}

// The plain convolution, with its window reversed, of x with zeros between its pixels.
Value dilated_transpose(const Call& c, std::int64_t groups, const Encoding& result) {
    const Shape w = channels_last(c.in(1)).shape();
    const Value grouped =
        reshaped(channels_last(c.in(1)), {groups, w[0] / groups, w[1], w[2], w[3]});
    Value weights =
        reshaped(transposed(grouped, {0, 4, 2, 3, 1}), {groups * w[3], w[1], w[2], w[0] / groups});
    Value x = channels_last(c.in(0));
    const Integers dilations = spatial(c, "dilations", 1);
    for (const std::size_t axis : {1, 2}) {
        weights = reversed(weights, axis);
        Shape shape = x.shape();
        Integers gaps(10);
        gaps[2 * axis + 3] = spatial(c, "strides", 1)[axis - 1] - 1;
        shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(axis) + 1, 1);
        const Value spread = padded(reshaped(x, shape), gaps);
        shape = x.shape();
        shape[axis] *= spread.shape()[axis + 1];

        const std::int64_t reach = (w[axis] - 1) * dilations[axis - 1];
        const std::int64_t length = spatial(c, "size", 1)[axis - 1] + reach;
        const std::int64_t start = spatial(c, "padding", 0, 2)[2 * axis - 2] - reach;
        Integers borders(8);
        borders[2 * axis] = std::max<std::int64_t>(-start, 0);
        borders[2 * axis + 1] = std::max<std::int64_t>(start + length - shape[axis], 0);
        x = sliced(padded(reshaped(spread, shape), borders), axis, std::max<std::int64_t>(start, 0),
                   length);
    }
    return apply("conv_2d", {x, weights, c.in(2)}, {{"dilations", dilations}}, result);
}

Values transposed_convolution(const Call& c, const Encoding& result) {
    const bool has_depth = is_volume(c);
    const std::int64_t groups = c.attributes().integer("groups");
    const std::int64_t channels = c.in().shape()[1];
    expect(groups > 0 && groups <= channels && channels % groups == 0 &&
               c.in(1).shape()[0] == channels,
           "{} groups of weights {} do not fit {} channels", groups, c.in(1).shape(), channels);
    refuse_if(groups > 4096, "more than 4096 groups");
    const std::int64_t depth = channels / groups;
    const std::int64_t outputs = c.in(1).shape()[1];
    expect_bias(c, groups * outputs);
    if (has_depth) {
        return {transposed_volume_convolution(c, result)};
    }
    if (spatial(c, "dilations", 1) != Integers{1, 1}) {
        return {channels_first(dilated_transpose(c, groups, result), c.in().rank())};
    }
    const Value weights = transposed(channels_last(c.in(1)), {3, 1, 2, 0});
    const Value x = channels_last(c.in(0));
    Attributes steps = strides_and_padding(c);
    steps.set("size", spatial(c, "size", 1));

    Values parts;
    for (std::int64_t g = 0; g < groups; ++g) {
        const Values inputs{sliced(x, 3, g * depth, depth), sliced(weights, 3, g * depth, depth),
                            c.in(2) ? sliced(c.in(2), 0, g * outputs, outputs) : Value()};
        parts.push_back(apply("transpose_conv_2d", inputs, steps, result));
    }
    return {channels_first(joined(parts, 3), c.in().rank())};
}

std::int64_t block_of(const Call& c) {
    const std::int64_t block = c.attributes().integer("block");
    expect(c.in().rank() == 4 && block > 0 && block <= kMaxWindowField,
           "blocks of {} do not fit the shape {}", block, c.in().shape());
    return block;
}

Values depth_to_space(const Call& c, const Encoding&) {
    const std::int64_t b = block_of(c);
    const Value x = c.in();
    const Shape& s = x.shape();
    const std::int64_t depth = s[3] / (b * b);
    const Value spread =
        c.attributes().flag("channels_first")
            ? transposed(reshaped(x, {s[0], s[1], s[2], depth, b, b}), {0, 1, 4, 2, 5, 3})
            : transposed(reshaped(x, {s[0], s[1], s[2], b, b, depth}), {0, 1, 3, 2, 4, 5});
    return {reshaped(spread, {s[0], s[1] * b, s[2] * b, depth})};
}

Values space_to_depth(const Call& c, const Encoding&) {
    const std::int64_t b = block_of(c);
    const Shape& s = c.in().shape();
    const Value stacked =
        transposed(reshaped(c.in(), {s[0], s[1] / b, b, s[2] / b, b, s[3]}),
                   c.attributes().flag("channels_first") ? Integers{0, 1, 3, 5, 2, 4}
                                                         : Integers{0, 1, 3, 2, 4, 5});
    return {reshaped(stacked, {s[0], s[1] / b, s[2] / b, s[3] * b * b})};
}

}  // namespace

Operators composite_pictures() {
    const AttributeSpec strides = omissible("strides", List);
    const AttributeSpec padding = omissible("padding", List);
    const Specs blocks{{"block", Integer}, flag("channels_first")};
    return {
        composite("convolution",
                  "Of (x [N, C, ...], weights [O, C / groups, ...], bias?), along up to three "
                  "axes. The padding is before and after each.",
                  {2, 3}, {strides, omissible("dilations", List), padding}, convolution),
        composite("depth_to_space",
                  "Spreads the channels of an NHWC picture over blocks of pixels. With "
                  "`channels_first`, a block's elements are neighbours among the channels.",
                  {1, 1}, blocks, depth_to_space),
        composite("space_to_depth", "The reverse of `depth_to_space`.", {1, 1}, blocks,
                  space_to_depth),
        composite("transposed_convolution",
                  "Of (x [N, C, ...], weights [C, O / groups, ...], bias?): the transpose of the "
                  "convolution that takes `size` to the size of x.",
                  {2, 3},
                  {{"size", List},
                   strides,
                   omissible("dilations", List),
                   padding,
                   {"groups", Integer, 1}},
                  transposed_convolution),
    };
}

}  // namespace npu::umd
