// SPDX-License-Identifier: MIT
#include "umd/import/arrays.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "umd/common/error.hpp"
#include "umd/graph/shapes.hpp"

namespace npu::umd {

Shape with_free_extent(Shape shape, std::int64_t count) {
    if (const auto free = std::ranges::find(shape, -1); free != shape.end()) {
        *free = 1;
        *free = count / std::max<std::int64_t>(element_count(shape), 1);
    }
    return shape;
}

Shape squeezed(const Shape& shape, const Integers& axes) {
    const std::vector<bool> named = resolve_axes(axes, shape.size());
    Shape result;
    for (std::size_t d = 0; d < shape.size(); ++d) {
        expect(!named[d] || shape[d] == 1, "axis {} of {} is not 1", d, shape);
        if (axes.empty() ? shape[d] != 1 : !named[d]) {
            result.push_back(shape[d]);
        }
    }
    return result;
}

Shape unsqueezed(const Shape& shape, const Integers& axes) {
    const std::vector<bool> added = resolve_axes(axes, shape.size() + axes.size());
    expect(std::ranges::count(added, true) == std::ssize(axes), "it names an axis twice");
    Shape result;
    auto next = shape.begin();
    for (const bool is_new : added) {
        result.push_back(is_new ? 1 : *next++);
    }
    return result;
}

Values split(const Value& x, std::size_t axis, const Integers& sizes) {
    Values parts;
    std::int64_t begin = 0;
    for (const std::int64_t size : sizes) {
        parts.push_back(sliced(x, axis, begin, size));
        begin += size;
    }
    expect(begin == x.shape()[axis], "the sizes {} do not add up to axis {} of {}", sizes, axis,
           x.shape());
    return parts;
}

Integers range(std::int64_t start, std::int64_t limit, std::int64_t step) {
    expect(step != 0, "its step is 0");
    const __int128_t count = (__int128_t{limit} - start + step + (step > 0 ? -1 : 1)) / step;
    Integers values =
        sequence(static_cast<std::int64_t>(std::clamp<__int128_t>(count, 0, 1LL << 40)));
    for (std::int64_t& value : values) {
        value = static_cast<std::int64_t>(start + __int128_t{value} * step);
    }
    return values;
}

std::int64_t same_padding(std::int64_t extent, std::int64_t stride, std::int64_t span) {
    return std::max<std::int64_t>((divide_up(extent, stride) - 1) * stride + span - extent, 0);
}

}  // namespace npu::umd
