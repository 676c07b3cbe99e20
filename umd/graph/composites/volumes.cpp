// SPDX-License-Identifier: MIT
// Convolutions along three axes, each as one convolution of pictures: the frames are the batch, and
// the window's depth goes into the channels. And the windows of a convolution, as columns.
#include <fmt/ranges.h>

#include "umd/graph/composites/windows.hpp"
#include "umd/graph/operators/common.hpp"

namespace npu::umd {

namespace {

Attributes dilated_steps_of(const WindowAxis& y, const WindowAxis& x) {
    Attributes attributes = steps_of(y, x);
    attributes.set("dilations", Integers{y.dilation, x.dilation});
    return attributes;
}

bool is_unpadded(const WindowAxis& axis) {
    return axis.pad_before == 0 && axis.pad_after == 0;
}

bool is_pointwise(const WindowAxis& axis) {
    return axis.size == 1 && axis.stride == 1 && is_unpadded(axis);
}

// The last step of a layer whose sums were kept wide. Its channels are last.
Value biased(const Value& sums, const Value& bias, const Encoding& result) {
    return cast(bias ? sums + bias : sums, result.type);
}

// Below, x is [N, D, H, W, C] and the weights are [O, depth, height, width, C / groups].

// A window along the depth alone slides over a picture whose rows are the frames.
Value convolved_in_depth(const Value& x, const Value& weights, const Value& bias,
                         const WindowAxis& depth, const Encoding& result) {
    const Shape& s = x.shape();
    const Shape& w = weights.shape();
    return apply("conv_2d",
                 {reshaped(x, {s[0], s[1], element_count({s[2], s[3]}), s[4]}),
                  reshaped(weights, {w[0], w[1], 1, w[4]}), bias},
                 dilated_steps_of(depth, {}), result);
}

// Each group reads its channels of every frame in the window.
Value convolved_stacks(const Value& x, const Value& weights, const Value& bias,
                       const WindowAxes& axes, const Encoding& result) {
    const Shape& s = x.shape();
    const Shape& w = weights.shape();
    const Shape grouped{s[0], s[1], element_count({s[2], s[3]}), s[4] / w[4], w[4]};
    const Value stacks =
        transposed(windows_along(reshaped(x, grouped), 1, axes[0]), {0, 1, 3, 4, 2, 5});
    const std::int64_t frames = element_count({s[0], stacks.shape()[1]});
    return apply(
        "conv_2d",
        {reshaped(stacks, {frames, s[2], s[3], s[4] * w[1]}),
         reshaped(transposed(weights, {0, 2, 3, 1, 4}), {w[0], w[2], w[3], w[1] * w[4]}), bias},
        dilated_steps_of(axes[1], axes[2]), result);
}

// Stacks would make a product of each channel. Here the frames in a window are channels of one
// depthwise convolution, and their results are added.
Value convolved_depthwise(const Value& x, const Value& weights, const Value& bias,
                          const WindowAxes& axes, const Encoding& result) {
    const Shape& s = x.shape();
    const Shape& w = weights.shape();
    const Value stacks = transposed(windows_along(x, 1, axes[0]), {0, 1, 3, 4, 2, 5});
    const std::int64_t frames = element_count({s[0], stacks.shape()[1]});
    const Value parts = apply("conv_2d",
                              {reshaped(stacks, {frames, s[2], s[3], w[1] * s[4]}),
                               reshaped(swapped(weights, 0, 1), {w[1] * w[0], w[2], w[3], 1})},
                              dilated_steps_of(axes[1], axes[2]), DataType::Float32);
    const Shape apart = concatenated(dimensions(parts.shape(), 0, 3), {w[1], w[0]});
    return biased(apply("sum", {reshaped(parts, apart)}, {{"axes", Integers{3}}}), bias, result);
}

Values image_to_columns(const Call& c, const Encoding&) {
    const Shape extents = spatial_extents(c.in());
    const Shape s = c.in().shape();
    const WindowAxes axes =
        window_axes(c.attributes(), spatial_list(c.attributes(), "window", extents.size(), 1));
    // [planes and taps so far, positions so far, the axes that are left]
    Value x = reshaped(c.in(), {element_count({s[0], s[1]}), 1, element_count(extents)});
    std::int64_t taps = 1;
    for (std::size_t d = 0; d < axes.size(); ++d) {
        const Shape t = x.shape();
        const std::int64_t rest = element_count(dimensions(extents, d + 1, extents.size()));
        x = transposed(windows_along(reshaped(x, {t[0], t[1], extents[d], rest}), 2, axes[d]),
                       {0, 3, 1, 2, 4});
        x = reshaped(
            x, {element_count({t[0], axes[d].size}), element_count({t[1], x.shape()[3]}), rest});
        taps = element_count({taps, axes[d].size});
    }
    return {reshaped(x, {s[0], element_count({s[1], taps}), x.shape()[1]})};
}

Values columns_to_image(const Call& c, const Encoding& result) {
    const std::size_t count = c.attributes().integers("size").size();
    const Shape size = spatial_list(c.attributes(), "size", count, 1);
    const Shape window = spatial_list(c.attributes(), "window", count, 1);
    const WindowAxes axes = window_axes(c.attributes(), window);
    Shape positions;
    for (std::size_t d = 0; d < count; ++d) {
        positions.push_back(axes[d].positions(size[d]));
    }
    const Shape s = c.in().shape();
    std::int64_t taps = element_count(window);
    expect(count > 0 && s.size() == 3 && s[1] % taps == 0 && s[2] > 0 &&
               s[2] == element_count(positions),
           "columns of {} do not fit windows of {} at {} positions", s, window, positions);

    // With the planes last, each tap is a run of memory.
    const std::int64_t planes = s[0] * (s[1] / taps);
    const Value columns = is_float(c.in().type()) ? widened(c.in()) : c.in();
    Value x = swapped(reshaped(columns, {planes, element_count({taps, s[2]})}));
    for (std::size_t d = 0; d < count; ++d) {
        taps /= window[d];
        const Shape apart{element_count(dimensions(size, 0, d)), window[d], taps, positions[d],
                          element_count(dimensions(positions, d + 1, count)) * planes};
        x = overlap_added(transposed(reshaped(x, apart), {0, 3, 1, 2, 4}), 1, axes[d], size[d]);
    }
    x = swapped(reshaped(cast(x, result.type), {element_count(size), planes}));
    return {reshaped(x, concatenated({s[0], s[1] / element_count(window)}, size))};
}

}  // namespace

Value volume_convolution(const Call& c, const Encoding& result) {
    const Shape s = c.in(0).shape();
    const Shape w = c.in(1).shape();
    expect(w[1] > 0 && s[1] > 0 && s[1] % w[1] == 0 && w[0] % (s[1] / w[1]) == 0,
           "weights of shape {} do not fit an input of shape {}", w, s);
    const WindowAxes axes = window_axes(c.attributes(), spatial_extents(c.in(1)));
    const Shape shape{s[0], axes[0].positions(s[2]), axes[1].positions(s[3]),
                      axes[2].positions(s[4]), w[0]};
    const bool is_float_layer = is_float(c.in(0).type()) && is_float(c.in(1).type());

    // A window that covers the volume, as where patches that are already cut are embedded.
    if (is_float_layer && dimensions(s, 1, 5) == dimensions(w, 1, 5) &&
        dimensions(shape, 1, 4) == Shape{1, 1, 1} && std::ranges::all_of(axes, is_unpadded)) {
        const std::int64_t terms = element_count(dimensions(w, 1, 5));
        const Values inputs{reshaped(c.in(0), {s[0], terms}), reshaped(c.in(1), {w[0], terms}),
                            c.in(2)};
        return reshaped(apply("fully_connected", inputs, {}, result), {s[0], w[0], 1, 1, 1});
    }
    const Value x = with_channels_last(c.in(0));
    const Value weights = with_channels_last(c.in(1));
    Value y;
    if (is_pointwise(axes[1]) && is_pointwise(axes[2])) {
        y = convolved_in_depth(x, weights, c.in(2), axes[0], result);
    } else if (is_float_layer && w[1] == 1 && s[1] > 1 && axes[0].size > 1) {
        y = convolved_depthwise(x, weights, c.in(2), axes, result);
    } else {
        y = convolved_stacks(x, weights, c.in(2), axes, result);
    }
    return with_channels_first(reshaped(y, shape));
}

// Each frame gives a picture for each tap along the depth, and those are added where they meet.
Value transposed_volume_convolution(const Call& c, const Encoding& result) {
    refuse_if(!is_float(c.in().type()), "integers along three axes");
    const Shape s = c.in(0).shape();
    const Shape w = c.in(1).shape();
    const WindowAxes axes = window_axes(c.attributes(), spatial_extents(c.in(1)));
    const Shape size = spatial_list(c.attributes(), "size", 3, 1);
    const std::int64_t groups = c.attributes().integer("groups");
    const std::int64_t least = axes[0].dilation == 1 ? axes[0].positions(size[0]) : s[2];
    expect(least == s[2], "weights of shape {} do not take the size {} to an input of shape {}", w,
           size, s);

    Attributes attributes = dilated_steps_of(axes[1], axes[2]);
    attributes.set("size", Integers{size[1], size[2]});
    attributes.set("groups", groups);
    const Shape frames{element_count({s[0], s[2]}), s[3], s[4], s[1]};
    const Value pictures =
        apply("transposed_convolution",
              {with_channels_first(reshaped(with_channels_last(c.in(0)), frames)),
               reshaped(swapped(c.in(1), 1, 2), {w[0], element_count({w[2], w[1]}), w[3], w[4]})},
              attributes, DataType::Float32);
    const Value taps = transposed(
        reshaped(with_channels_last(pictures), {s[0], s[2], size[1] * size[2], groups, w[2], w[1]}),
        {0, 1, 4, 2, 3, 5});
    const Value sums = reshaped(overlap_added(taps, 1, axes[0], size[0]),
                                {s[0], size[0], size[1], size[2], groups * w[1]});
    return with_channels_first(biased(sums, c.in(2), result));
}

Operators composite_volumes() {
    const Specs windows{{"window", List},
                        omissible("strides", List),
                        omissible("dilations", List),
                        omissible("padding", List)};
    Specs sized = windows;
    sized.push_back({"size", List});
    return {
        composite("columns_to_image",
                  "The transpose of `image_to_columns`: pictures of `size`, with each tap added to "
                  "its pixel.",
                  {1, 1}, sized, columns_to_image),
        composite("image_to_columns",
                  "The windows of x [N, C, ...] as [N, C * taps, positions], with zeros for the "
                  "padding.",
                  {1, 1}, windows, image_to_columns),
    };
}

}  // namespace npu::umd
