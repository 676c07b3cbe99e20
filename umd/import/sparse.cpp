// SPDX-License-Identifier: MIT
// The stored elements are the leaves of a tree. Each level stands for an axis, or for the places in
// a block along one, and has either every index or a list of some for each branch above it.
#include "umd/import/sparse.hpp"

#include <algorithm>

#include "umd/common/error.hpp"
#include "umd/graph/shapes.hpp"

namespace npu::umd {
namespace {

using List = std::span<const std::int32_t>;

// So that a small file cannot ask for gigabytes.
constexpr std::int64_t kMostGrowth = 1024;
constexpr std::int64_t kFreeBytes = 1 << 20;

void need(bool holds) {
    expect(holds, "its sparse format is malformed");
}

List take(List& rest) {
    need(!rest.empty() && rest[0] >= 0 && rest[0] < std::ssize(rest));
    const List list = rest.subspan(1, rest[0]);
    rest = rest.subspan(1 + list.size());
    return list;
}

struct Level {
    List segments;
    List indices;
    std::int64_t extent = 0;
    std::int64_t stride = 0;  // in the dense tensor, in elements

    bool is_dense() const { return segments.size() == 1; }
};

std::vector<Level> levels_of(const Shape& shape, List format) {
    const List order = take(format);
    const List blocked = take(format);
    need(order.size() == shape.size() + blocked.size() && blocked.size() <= shape.size());
    const Integers level_of = inverse(Integers(order.begin(), order.end()));
    need(permuted(Integers(order.begin(), order.end()), level_of) == sequence(std::ssize(order)));

    std::vector<Level> levels(order.size());
    for (Level& level : levels) {
        level.segments = take(format);
        level.indices = take(format);
    }
    for (std::size_t d = 0; d < shape.size(); ++d) {
        levels[level_of[d]].extent = shape[d];
        levels[level_of[d]].stride = dense_strides(shape)[d];
    }
    for (std::size_t i = 0; i < blocked.size(); ++i) {
        Level& inner = levels[level_of[shape.size() + i]];
        Level& outer = levels[level_of[resolve_axis(blocked[i], shape.size())]];
        need(inner.is_dense() && inner.segments[0] > 0 && outer.extent % inner.segments[0] == 0);
        inner.extent = inner.segments[0];
        inner.stride = outer.stride;
        outer.extent /= inner.extent;
        outer.stride *= inner.extent;
    }
    return levels;
}

}  // namespace

SharedBytes densify(const Tensor& sparse, List format) {
    sparse.validate();
    const std::span<const std::byte> stored = sparse.data.bytes;
    refuse_if(sparse.byte_size() > kFreeBytes + kMostGrowth * std::ssize(stored),
              "a tensor that is so sparse");
    const std::int64_t size = size_of(sparse.type);

    // Where each branch of the level starts in the dense tensor.
    Integers places{0};
    for (const Level& level : levels_of(sparse.shape, format)) {
        need(level.is_dense() || level.segments.size() == places.size() + 1);
        Integers below;
        for (std::size_t branch = 0; branch < places.size(); ++branch) {
            const std::int64_t first = level.is_dense() ? 0 : level.segments[branch];
            const std::int64_t end = level.is_dense() ? level.extent : level.segments[branch + 1];
            need(level.is_dense() || (first == std::ssize(below) && end - first <= level.extent &&
                                      end <= std::ssize(level.indices)));
            for (std::int64_t i = first; i < end; ++i) {
                const std::int64_t index = level.is_dense() ? i : level.indices[i];
                need(index >= 0 && index < level.extent);
                below.push_back(places[branch] + index * level.stride);
            }
        }
        places = std::move(below);
    }

    need(places.size() * size == stored.size());
    std::vector<std::byte> dense(sparse.byte_size());
    for (std::size_t i = 0; i < places.size(); ++i) {
        std::copy_n(&stored[i * size], size, &dense[places[i] * size]);
    }
    return SharedBytes::own(std::move(dense));
}

}  // namespace npu::umd
