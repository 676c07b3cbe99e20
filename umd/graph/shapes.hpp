// SPDX-License-Identifier: MIT
// Shape arithmetic that shape inference, constant folding and lowering share. These functions throw
// InvalidArgument, with a reason, when their arguments do not fit together.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "umd/graph/graph.hpp"

namespace npu::umd {

constexpr std::int64_t divide_up(std::int64_t a, std::int64_t b) {
    return (a + b - 1) / b;
}
constexpr std::int64_t round_up(std::int64_t a, std::int64_t b) {
    return divide_up(a, b) * b;
}

// A negative axis counts from the end.
std::size_t resolve_axis(std::int64_t axis, std::size_t rank);
// For each dimension, whether the list names it.
std::vector<bool> resolve_axes(const Integers& axes, std::size_t rank);

// NumPy's rule.
Shape broadcast_shapes(const Shape& a, const Shape& b);

Shape dimensions(const Shape& shape, std::size_t first, std::size_t last);
Shape concatenated(Shape front, const Shape& back);
Shape permuted(const Shape& shape, const Integers& permutation);

Integers inverse(const Integers& permutation);
// The shape with an extent of 1 along each of the axes.
Shape with_ones(Shape shape, const Integers& axes);

// 0, 1, ..., count - 1. Throws Unsupported for more than a table of a graph should have.
Integers sequence(std::int64_t count);

void require_rank(const Tensor& tensor, std::size_t rank, std::string_view what);

// The most that a window, stride, dilation or padding may measure.
inline constexpr std::int64_t kMaxWindowField = 32767;

// How a window slides along one axis of a picture.
struct WindowAxis {
    std::int64_t size = 1;
    std::int64_t stride = 1;
    std::int64_t dilation = 1;
    std::int64_t pad_before = 0;
    std::int64_t pad_after = 0;

    std::int64_t span() const { return (size - 1) * dilation + 1; }
    std::int64_t positions(std::int64_t input) const;
};

struct Window {
    WindowAxis y;
    WindowAxis x;
};

// From a node's completed attributes `strides`, `dilations` and `padding`.
Window window_of(const Attributes& attributes, std::int64_t height, std::int64_t width);
// The same with the attribute `window`.
Window window_of(const Attributes& attributes);

}  // namespace npu::umd
