// SPDX-License-Identifier: MIT
#include "umd/graph/shapes.hpp"

#include <algorithm>
#include <numeric>

#include "umd/common/error.hpp"

namespace npu::umd {

std::size_t resolve_axis(std::int64_t axis, std::size_t rank) {
    const auto count = static_cast<std::int64_t>(rank);
    if (axis < -count || axis >= count) {
        fail(ErrorKind::InvalidArgument, "a tensor of rank {} has no axis {}", rank, axis);
    }
    return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
}

std::vector<bool> resolve_axes(const Integers& axes, std::size_t rank) {
    std::vector<bool> named(rank);
    for (const std::int64_t axis : axes) {
        named[resolve_axis(axis, rank)] = true;
    }
    return named;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
    Shape result = a.size() >= b.size() ? a : b;
    const Shape& shorter = a.size() >= b.size() ? b : a;
    for (std::size_t d = 0; d < shorter.size(); ++d) {
        std::int64_t& extent = result[result.size() - shorter.size() + d];
        if (extent == 1) {
            extent = shorter[d];
        } else if (shorter[d] != 1 && shorter[d] != extent) {
            fail(ErrorKind::InvalidArgument, "the shapes {} and {} do not broadcast", to_string(a),
                 to_string(b));
        }
    }
    return result;
}

Shape dimensions(const Shape& shape, std::size_t first, std::size_t last) {
    return {shape.begin() + static_cast<std::ptrdiff_t>(first),
            shape.begin() + static_cast<std::ptrdiff_t>(last)};
}

Shape concatenated(Shape front, const Shape& back) {
    front.insert(front.end(), back.begin(), back.end());
    return front;
}

Shape permuted(const Shape& shape, const Integers& permutation) {
    if (permutation.size() != shape.size() ||
        std::ranges::count(resolve_axes(permutation, shape.size()), false) != 0) {
        fail(ErrorKind::InvalidArgument, "{} is not a permutation of {} axes",
             to_string(permutation), shape.size());
    }
    Shape result;
    for (const std::int64_t axis : permutation) {
        result.push_back(shape[resolve_axis(axis, shape.size())]);
    }
    return result;
}

Integers inverse(const Integers& permutation) {
    Integers result(permutation.size());
    for (std::size_t d = 0; d < permutation.size(); ++d) {
        result[resolve_axis(permutation[d], result.size())] = static_cast<std::int64_t>(d);
    }
    return result;
}

Shape with_ones(Shape shape, const Integers& axes) {
    for (const std::int64_t axis : axes) {
        shape[resolve_axis(axis, shape.size())] = 1;
    }
    return shape;
}

Integers sequence(std::int64_t count) {
    constexpr std::int64_t kMaxEntries = 1 << 22;
    if (count > kMaxEntries) {
        fail(ErrorKind::Unsupported, "it needs a table of {} entries, and the limit is {}", count,
             kMaxEntries);
    }
    Integers values(std::max<std::int64_t>(count, 0));
    std::iota(values.begin(), values.end(), 0);
    return values;
}

void require_rank(const Tensor& tensor, std::size_t rank, std::string_view what) {
    if (tensor.shape.size() != rank) {
        fail(ErrorKind::InvalidArgument, "the {} must have {} dimensions, not the shape {}", what,
             rank, to_string(tensor.shape));
    }
}

std::int64_t WindowAxis::positions(std::int64_t input) const {
    const std::int64_t room = input + pad_before + pad_after - span();
    if (room <= -2 * stride) {
        fail(ErrorKind::InvalidArgument, "a window that spans {} does not fit an input of {}",
             span(), input);
    }
    return (room + stride) / stride;
}

Window window_of(const Attributes& attributes, std::int64_t height, std::int64_t width) {
    if (std::min(height, width) < 1 || std::max(height, width) > kMaxWindowField) {
        fail(ErrorKind::InvalidArgument, "the window must measure from 1 to {}, not {}x{}",
             kMaxWindowField, height, width);
    }
    const Integers strides = attributes.integers("strides");
    const Integers dilations = attributes.integers("dilations", {1, 1});
    const Integers padding = attributes.integers("padding", {0, 0, 0, 0});
    return {{height, strides[0], dilations[0], padding[0], padding[1]},
            {width, strides[1], dilations[1], padding[2], padding[3]}};
}

Window window_of(const Attributes& attributes) {
    const Integers size = attributes.integers("window");
    return window_of(attributes, size[0], size[1]);
}

}  // namespace npu::umd
