// SPDX-License-Identifier: MIT
#include "plugins/ggml/ops/convolution.hpp"

#include <algorithm>

namespace npu::ggml {
namespace {

std::int64_t parameter(const ggml_tensor& node, std::uint32_t index) {
    return ggml_get_op_params_i32(&node, index);
}

}  // namespace

// The weights give only the window's size. Each parameter is a width, followed by a height.
void unfold(Builder& b, const ggml_tensor& node) {
    constexpr std::uint32_t kStride = 0, kPadding = 2, kDilation = 4, kHasHeight = 6;
    const bool has_height = parameter(node, kHasHeight) == 1;
    Shape window, strides, padding, dilations;
    for (std::uint32_t axis = has_height ? 2 : 1; axis-- > 0;) {
        window.push_back(node.src[0]->ne[axis]);
        strides.push_back(parameter(node, kStride + axis));
        padding.insert(padding.end(), 2, parameter(node, kPadding + axis));
        dilations.push_back(parameter(node, kDilation + axis));
    }
    const Layout input = Layout::of(*node.src[1]);
    // Before the windows repeat each element.
    const Value x = b.cast(b.read(has_height ? input : input.without(0)), type_of(node));
    const Value columns = b.move(
        "image_to_columns", {x},
        {{"window", window}, {"strides", strides}, {"padding", padding}, {"dilations", dilations}});
    b.finish(b.transpose(columns, {0, 2, 1}));
}

// A negative amount cuts elements off.
void pad(Builder& b, const ggml_tensor& node) {
    const bool wraps = parameter(node, 2 * GGML_MAX_DIMS) != 0;
    Layout kept = Layout::of(*node.src[0]);
    Shape padding;
    for (std::uint32_t axis = 0; axis < GGML_MAX_DIMS; ++axis) {
        const std::int64_t before = parameter(node, 2 * (GGML_MAX_DIMS - 1 - axis));
        const std::int64_t after = parameter(node, 2 * (GGML_MAX_DIMS - 1 - axis) + 1);
        require(!wraps || (before >= 0 && after >= 0), "it both wraps around and cuts");
        const std::int64_t first = std::max<std::int64_t>(-before, 0);
        const std::int64_t count = kept.shape[axis] + std::min<std::int64_t>(after, 0) - first;
        require(count > 0, "it keeps nothing of its input");
        kept = kept.sliced(axis, first, count);
        padding.push_back(before + first);
        padding.push_back(std::max<std::int64_t>(after, 0));
    }
    b.finish(wraps ? b.move("border", {b.read(kept)}, {{"padding", padding}, {"mode", "wrap"}})
                   : b.move("pad", {b.read(kept)}, {{"padding", padding}}));
}

void pad_by_reflection(Builder& b, const ggml_tensor& node) {
    const Shape padding{0, 0, 0, 0, 0, 0, parameter(node, 0), parameter(node, 1)};
    b.finish(b.move("border", {b.read(*node.src[0])}, {{"padding", padding}, {"mode", "reflect"}}));
}

}  // namespace npu::ggml
