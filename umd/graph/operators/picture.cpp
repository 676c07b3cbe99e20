// SPDX-License-Identifier: MIT
// Pooling and resizing of NHWC pictures.
#include "umd/graph/operators/picture.hpp"

#include "umd/graph/operators/common.hpp"

namespace npu::umd {
namespace {

constexpr std::int64_t kMaxResizeExtent = 1 << 20;

std::vector<Shape> infer_pool(const NodeView& view) {
    require_rank(view.input(), 4, "input");
    const Shape& input = view.input().shape;
    const Window window = window_of(view.attributes());
    return {{input[0], window.y.positions(input[1]), window.x.positions(input[2]), input[3]}};
}

std::vector<Shape> infer_resize(const NodeView& view) {
    require_rank(view.input(), 4, "input");
    const Shape& input = view.input().shape;
    const Integers size = view.attributes().integers("size");
    return {{input[0], size[0], size[1], input[3]}};
}

constexpr Constraint kPictureTypes{
    "The tensors have one type: float, uint8, int8 or int16.", [](const NodeView& view) {
        return all_one_type(view) &&
               (is_real(view.input()) ||
                has_type(view.input(), {DataType::UInt8, DataType::Int8, DataType::Int16}));
    }};

constexpr Constraint kWindowMeetsInput{
    "The padding is smaller than the window.", [](const NodeView& view) {
        const Window window = window_of(view.attributes());
        return std::max(window.y.pad_before, window.y.pad_after) < window.y.size &&
               std::max(window.x.pad_before, window.x.pad_after) < window.x.size;
    }};

constexpr Constraint kFewLargeWindows{
    "A window of more than 8192 taps has at most 1024 positions.", [](const NodeView& view) {
        const Window window = window_of(view.attributes());
        const Shape& output = view.output().shape;
        return window.y.size * window.x.size <= kMaxPoolTaps || output[1] * output[2] <= 1024;
    }};

constexpr Constraint kResizableInput{
    "The input's height and width are at most 2^20.", [](const NodeView& view) {
        return std::max(view.input().shape[1], view.input().shape[2]) <= kMaxResizeExtent;
    }};

}  // namespace

Operators picture_operators() {
    const AttributeSpec window = list("window", 2, 1, kMaxWindowField);
    const AttributeSpec size = list("size", 2, 1, kMaxResizeExtent);
    const std::vector pool_rules{kPictureTypes, kWindowMeetsInput, kFewLargeWindows, kNotEmpty};
    return {
        {"average_pool_2d",
         "The mean of the stored values in each window, padding left out.",
         {1, 1},
         sliding({window}),
         kAverages,
         infer_pool,
         pool_rules},
        {"max_pool_2d",
         "The greatest stored value in each window.",
         {1, 1},
         sliding({window, nan_mode()}),
         kMoves,
         infer_pool,
         pool_rules},
        {"resize_bilinear",
         "The picture at another size, interpolated. With `clamp_positions`, a float picture is "
         "sampled only within its edges, and between two different pixels where there are two.",
         {1, 1},
         {size, flag("align_corners"), flag("half_pixel_centers"), flag("clamp_positions")},
         0,
         infer_resize,
         {kPictureTypes, kResizableInput, kNotEmpty}},
        {"resize_nearest",
         "The picture at another size, by its nearest pixels.",
         {1, 1},
         {size, flag("align_corners"), flag("half_pixel_centers")},
         kMoves,
         infer_resize,
         {kOneType, kResizableInput, kNotEmpty}},
    };
}

}  // namespace npu::umd
