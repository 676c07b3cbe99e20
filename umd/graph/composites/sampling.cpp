// SPDX-License-Identifier: MIT
// Operators that read a picture at places which are data. The channels come first, as in ONNX and
// PyTorch, and the kernels of umd/kernels/ have them last, so that a tap is one run of memory.
#include <fmt/ranges.h>

#include "umd/graph/builder.hpp"
#include "umd/graph/operators/common.hpp"
#include "umd/kernels/grid_sample.h"

namespace npu::umd {

namespace {

// Beyond this, fp32 cannot tell one pixel from the next.
constexpr std::int64_t kMostPixels = 1 << 24;
constexpr std::int64_t kMostSamplingRatio = 1024;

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

Value pictures_of(const Value& x) {
    const Shape size = dimensions(x.shape(), 2, x.rank());
    expect(std::ranges::min(size) > 0, "its pictures of {} have no pixel to sample", size);
    refuse_if(std::ranges::max(size) > kMostPixels, "a side of more than 2^24 pixels");
    return with_channels_last(widened(x));
}

std::int64_t code_of_not_finite(const std::string& name) {
    return name == "start" ? kGridStart : name == "beyond" ? kGridBeyond : kGridNan;
}

std::int64_t code_of_outside(const std::string& name) {
    return name == "border" ? kGridBorder : name == "reflection" ? kGridReflection : kGridZeros;
}

std::int64_t taps_of(const std::string& mode) {
    return mode == "nearest" ? 1 : mode == "linear" ? 2 : 4;
}

Values grid_sample(const Call& c, const Encoding& result) {
    const Shape x = c.in(0).shape();
    const Shape grid = c.in(1).shape();
    const std::int64_t rank = std::ssize(x) - 2;
    expect(rank > 0 && grid.size() == x.size() && grid[0] == x[0] && grid.back() == rank,
           "a grid of {} does not fit pictures of {}", grid, x);
    refuse_if(rank != 2 && rank != 3, "pictures that have neither two nor three axes");
    Shape shape = grid;
    shape.back() = x[1];
    const std::int64_t each = element_count(dimensions(grid, 1, grid.size() - 1));
    const Shape volumes{x[0], rank == 3 ? x[2] : 1, x[rank], x[rank + 1], x[1]};

    const Attributes& given = c.attributes();
    const Value y = apply(
        "builtin.grid_sample",
        {reshaped(pictures_of(c.in(0)), volumes), reshaped(widened(c.in(1)), {x[0] * each, rank})},
        {{"channels", x[1]},
         {"each", each},
         {"taps", taps_of(given.text("mode"))},
         {"outside", code_of_outside(given.text("outside"))},
         {"align_corners", given.integer("align_corners")},
         {"pad_positions", given.integer("pad_positions")},
         {"not_finite", code_of_not_finite(given.text("not_finite"))}});
    return {cast(with_channels_first(reshaped(y, shape)), result.type)};
}

Value required(const Value& x, const Value& condition, std::string message) {
    return apply("require", {x, condition}, {{"message", std::move(message)}});
}

Value picture_numbers(const Value& indices, std::int64_t pictures) {
    refuse_if(!has_type(indices.tensor(), {DataType::Int32, DataType::Int64}),
              fmt::format("{} indices", name_of(indices.type())));
    const Value is_valid =
        apply("logical_and", {apply("less_equal", {indices.whole(0), indices}),
                              apply("less", {indices, indices.whole(pictures)})});
    return required(cast(indices, DataType::Int32), is_valid,
                    "a box's batch index is out of range");
}

Values roi_align(const Call& c, const Encoding& result) {
    const Shape x = c.in(0).shape();
    expect(x.size() == 4, "its input has the shape {}, and is no batch of pictures", x);
    const std::int64_t boxes = c.in(2).count();
    expect(c.in(2).rank() == 1 && c.in(1).shape() == Shape{boxes, 4},
           "boxes of {} do not fit batch indices of {}", c.in(1).shape(), c.in(2).shape());
    const Attributes& given = c.attributes();
    const Integers size = given.integers("size");
    const std::int64_t ratio = given.integer("sampling_ratio");
    refuse_if(ratio > kMostSamplingRatio, "a sampling ratio of more than 1024");

    const bool half_pixel = given.flag("half_pixel");
    Value corners = widened(c.in(1)) * given.real("scale");
    corners = half_pixel ? corners + -0.5 : corners;
    if (ratio == 0) {
        corners = required(
            corners, apply("less_equal", {apply("abs", {corners}), corners.scalar(kMostPixels)}),
            "a box has a corner that is NaN or more than 2^24 pixels away");
    }
    const Value y =
        apply("builtin.roi_align", {pictures_of(c.in(0)), corners, picture_numbers(c.in(2), x[0])},
              {{"bins", element_count(size)},
               {"channels", x[1]},
               {"rows", size[0]},
               {"columns", size[1]},
               {"ratio", ratio},
               {"takes_max", given.text("mode") == "max" ? 1 : 0},
               {"least_side", half_pixel ? -HUGE_VAL : 1.0}});
    return {cast(with_channels_first(reshaped(y, {boxes, size[0], size[1], x[1]})), result.type)};
}

}  // namespace

Operators composite_sampling() {
    return {
        composite("grid_sample",
                  "Of (x [N, C, ...], grid [N, ..., 2 or 3]): x interpolated at each point, whose "
                  "coordinates go from -1 to 1, the last axis's first. `outside` applies to each "
                  "tap, or with `pad_positions` to the point. A coordinate that is `not_finite` "
                  "stands for NaN, for -1, or for a place far beyond 1.",
                  {2, 2},
                  {choice("mode", {"linear", "nearest", "cubic"}),
                   choice("outside", {"zeros", "border", "reflection"}), flag("align_corners"),
                   flag("pad_positions"), choice("not_finite", {"nan", "start", "beyond"})},
                  grid_sample),
        composite("roi_align",
                  "Of (x [N, C, H, W], boxes [R, 4] as left, top, right, bottom, batch indices "
                  "[R]): each box times `scale`, cut into `size` bins. A bin gives the mean of its "
                  "bilinear samples, or their greatest weighted tap. It has `sampling_ratio` "
                  "samples each way, or by default one for each pixel.",
                  {3, 3},
                  {list("size", 2, 1, kMaxWindowField),
                   choice("mode", {"average", "max"}),
                   {"scale", Real, 1.0},
                   {"sampling_ratio", Integer, 0, 0},
                   flag("half_pixel")},
                  roi_align),
    };
}

}  // namespace npu::umd
