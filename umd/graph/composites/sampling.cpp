// SPDX-License-Identifier: MIT
// Operators that read a picture at places which are data. The channels come first, as in ONNX and
// PyTorch, and the kernels of umd/kernels/ have them last, so that a tap is one run of memory.
#include <fmt/ranges.h>

#include "umd/graph/composites/windows.hpp"
#include "umd/graph/operators/common.hpp"
#include "umd/kernels/grid_sample.h"

namespace npu::umd {

namespace {

// Beyond this, fp32 cannot tell one pixel from the next.
constexpr std::int64_t kMostPixels = 1 << 24;
constexpr std::int64_t kMostSamplingRatio = 1024;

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

std::int64_t count_boxes(const Call& c) {
    expect(c.in().rank() == 4, "its input has the shape {}, and is no batch of pictures",
           c.in().shape());
    const std::int64_t boxes = c.in(2).count();
    expect(c.in(2).rank() == 1 && c.in(1).shape() == Shape{boxes, 4},
           "boxes of {} do not fit batch indices of {}", c.in(1).shape(), c.in(2).shape());
    return boxes;
}

Value required_near(const Value& corners) {
    return required(corners,
                    apply("less_equal", {apply("abs", {corners}), corners.scalar(kMostPixels)}),
                    "a box has a corner that is NaN or more than 2^24 pixels away");
}

Values roi_align(const Call& c, const Encoding& result) {
    const Shape x = c.in(0).shape();
    const std::int64_t boxes = count_boxes(c);
    const Attributes& given = c.attributes();
    const Integers size = given.integers("size");
    const std::int64_t ratio = given.integer("sampling_ratio");
    refuse_if(ratio > kMostSamplingRatio, "a sampling ratio of more than 1024");

    const bool half_pixel = given.flag("half_pixel");
    Value corners = widened(c.in(1)) * given.real("scale");
    corners = half_pixel ? corners + -0.5 : corners;
    corners = ratio == 0 ? required_near(corners) : corners;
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

Values roi_pool(const Call& c, const Encoding& result) {
    const Shape x = c.in(0).shape();
    const std::int64_t boxes = count_boxes(c);
    const Integers size = c.attributes().integers("size");
    const Value corners = required_near(widened(c.in(1)) * c.attributes().real("scale"));
    Values found = c.builder.add("builtin.roi_pool",
                                 {pictures_of(c.in(0)), corners, picture_numbers(c.in(2), x[0])},
                                 {{"bins", element_count(size)},
                                  {"channels", x[1]},
                                  {"rows", size[0]},
                                  {"columns", size[1]}});
    for (Value& y : found) {
        y = with_channels_first(reshaped(y, {boxes, size[0], size[1], x[1]}));
    }
    return {cast(found[0], result.type), found[1]};
}

// Where the pixels' centres are, if the picture goes from -1 to 1.
Value centres(const Call& c, std::int64_t size) {
    const std::int64_t span = c.attributes().flag("align_corners") ? size - 1 : size;
    std::vector<float> values;
    for (const std::int64_t i : sequence(size)) {
        values.push_back(static_cast<float>(span == 0 ? c.attributes().real("single")
                                                      : static_cast<double>(2 * i + 1 - size) /
                                                            static_cast<double>(span)));
    }
    return c.builder.reals(values);
}

Values affine_grid(const Call& c, const Encoding& result) {
    const Integers size = c.attributes().integers("size");
    const std::int64_t rank = std::ssize(size);
    const Shape s = c.in().shape();
    expect((rank == 2 || rank == 3) && s.size() == 3 && s[1] == rank && s[2] == rank + 1,
           "matrices of {} do not fit the size {}", s, size);
    const Value theta = widened(c.in());
    Shape spread(rank + 2, 1);
    spread.front() = s[0];
    spread.back() = rank;
    const auto column = [&](std::int64_t i) { return reshaped(sliced(theta, 2, i, 1), spread); };
    const auto term = [&](std::int64_t i) {
        return column(i) * along(centres(c, size[rank - 1 - i]), rank - i, spread.size());
    };
    // Only the last sum is as large as the result.
    Value rest = column(rank);
    for (std::int64_t i = rank - 1; i > 0; --i) {
        rest = rest + term(i);
    }
    return {cast(rest + term(0), result.type)};
}

}  // namespace

Operators composite_sampling() {
    return {
        composite("affine_grid",
                  "Of matrices [N, 2, 3] or [N, 3, 4]: the grid [N, size..., 2 or 3] to which they "
                  "take a picture's pixels. With `align_corners`, an axis's only pixel is at "
                  "`single`.",
                  {1, 1},
                  {{"size", List, {}, 1, kMaxTensorBytes},
                   flag("align_corners"),
                   {"single", Finite, 0.0}},
                  affine_grid),
        composite("deformable_convolution",
                  "Of (x [N, C, H, W], weights, offsets, bias?, mask?): a `convolution` whose taps "
                  "are bilinear samples. For each group of offsets and each tap, the offsets have "
                  "a channel down and one across, and the mask has a factor.",
                  {3, 5},
                  {omissible("strides", List),
                   omissible("dilations", List),
                   omissible("padding", List),
                   {"offset_groups", Integer, 1, 1}},
                  deformable_convolution),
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
        composite("roi_pool",
                  "As `roi_align`, with the boxes rounded to whole pixels. Gives the greatest "
                  "number in each bin, which is at least the least finite one, and its int32 index "
                  "among a channel's pixels. An empty bin gives 0 and -1.",
                  {3, 3}, {list("size", 2, 1, kMaxWindowField), {"scale", Real, 1.0}}, roi_pool),
    };
}

}  // namespace npu::umd
