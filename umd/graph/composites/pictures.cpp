// SPDX-License-Identifier: MIT
// Layers on signals and pictures as ONNX and PyTorch have them, with the channels first. The device
// has them last, so each transposes on its way in and out, and a pass cancels those between layers.
#include <fmt/ranges.h>

#include "umd/graph/builder.hpp"
#include "umd/graph/operators/common.hpp"

namespace npu::umd {

namespace {

// From NCHW, or OIHW. A signal becomes a picture of one row.
Value channels_last(const Value& x) {
    expect(x.rank() >= 3, "a tensor of shape {} has no spatial axis", x.shape());
    refuse_if(x.rank() > 4, "more than two spatial axes");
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
    const Integers values = c.attributes().integers(name, Integers(count, neutral));
    expect(values.size() == count && std::ranges::min(values) >= neutral &&
               std::ranges::max(values) <= kMaxTensorBytes,
           "its {} {} are not {} values of at least {}", name, values, count, neutral);
    return concatenated(Integers(2 * each - count, neutral), values);
}

Attributes steps_of(const Call& c) {
    return {{"strides", spatial(c, "strides", 1)}, {"padding", spatial(c, "padding", 0, 2)}};
}

void expect_bias(const Call& c, std::int64_t channels) {
    expect(c.in(1).rank() == c.in().rank(), "its input and weights differ in rank");
    if (const Value bias = c.in(2)) {
        expect(bias.shape() == Shape{channels}, "its bias has the shape {} in place of [{}]",
               bias.shape(), channels);
    }
}

Values convolution(const Call& c, const Encoding& result) {
    const Value weights = channels_last(c.in(1));
    const Value x = channels_last(c.in(0));
    expect_bias(c, weights.shape()[0]);
    Attributes steps = steps_of(c);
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
    const Value weights = transposed(channels_last(c.in(1)), {3, 1, 2, 0});
    const Value x = channels_last(c.in(0));
    const std::int64_t groups = c.attributes().integer("groups");
    const std::int64_t channels = x.shape()[3];
    expect(groups > 0 && groups <= channels && channels % groups == 0 &&
               weights.shape()[3] == channels,
           "{} groups of weights {} do not fit {} channels", groups, c.in(1).shape(), channels);
    refuse_if(groups > 4096, "more than 4096 groups");
    const std::int64_t depth = channels / groups;
    const std::int64_t outputs = weights.shape()[0];
    expect_bias(c, groups * outputs);
    if (spatial(c, "dilations", 1) != Integers{1, 1}) {
        return {channels_first(dilated_transpose(c, groups, result), c.in().rank())};
    }
    Attributes steps = steps_of(c);
    steps.set("size", spatial(c, "size", 1));

    Values parts;
    for (std::int64_t g = 0; g < groups; ++g) {
        const Values inputs{sliced(x, 3, g * depth, depth), sliced(weights, 3, g * depth, depth),
                            c.in(2) ? sliced(c.in(2), 0, g * outputs, outputs) : Value()};
        parts.push_back(apply("transpose_conv_2d", inputs, steps, result));
    }
    return {channels_first(joined(parts, 3), c.in().rank())};
}

Values pool(const Call& c, std::string_view kind, Attributes attributes) {
    Value x = channels_last(c.in());
    const Integers window = spatial(c, "window", 1);
    const Integers strides = spatial(c, "strides", 1);
    Integers padding = spatial(c, "padding", 0, 2);

    // Rounding up adds a window that overhangs, unless that would start in the padding.
    Integers overhang(2);
    for (std::size_t d = 0; d < 2 && c.attributes().flag("ceil_mode"); ++d) {
        const std::int64_t end = padding[2 * d] + x.shape()[d + 1];
        const std::int64_t room = end + padding[2 * d + 1] - window[d];
        const std::int64_t start = round_up(std::max<std::int64_t>(room, 0), strides[d]);
        overhang[d] = start < end && room > -strides[d] ? start - room : 0;
    }
    if (c.attributes().flag("count_padding")) {
        x = padded(x, {0, 0, padding[0], padding[1], padding[2], padding[3], 0, 0});
        padding = {0, 0, 0, 0};
    }
    padding[1] += overhang[0];
    padding[3] += overhang[1];
    attributes.set("window", window);
    attributes.set("strides", strides);
    attributes.set("padding", padding);
    return {channels_first(apply(kind, {x}, attributes), c.in().rank())};
}

Values average_pool(const Call& c, const Encoding&) {
    return pool(c, "average_pool_2d", {});
}

Values max_pool(const Call& c, const Encoding&) {
    return pool(c, "max_pool_2d", {{"nan", c.attributes().text("nan")}});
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
    const AttributeSpec window{"window", List};
    const Specs blocks{{"block", Integer}, flag("channels_first")};
    return {
        composite("average_pool", "The mean of each window of x [N, C, ...].", {1, 1},
                  {window, strides, padding, flag("ceil_mode"), flag("count_padding")},
                  average_pool),
        composite("convolution",
                  "Of (x [N, C, ...], weights [O, C / groups, ...], bias?), along one or two axes. "
                  "The padding is before and after each.",
                  {2, 3}, {strides, omissible("dilations", List), padding}, convolution),
        composite("depth_to_space",
                  "Spreads the channels of an NHWC picture over blocks of pixels. With "
                  "`channels_first`, a block's elements are neighbours among the channels.",
                  {1, 1}, blocks, depth_to_space),
        composite("max_pool", "The greatest value in each window of x [N, C, ...].", {1, 1},
                  {window, strides, padding, flag("ceil_mode"), nan_mode()}, max_pool),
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
