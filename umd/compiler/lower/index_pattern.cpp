// SPDX-License-Identifier: MIT
#include "umd/compiler/lower/index_pattern.hpp"

#include <algorithm>
#include <cstdlib>

namespace npu::umd {

std::optional<IndexPattern> IndexPattern::of(std::span<const std::int64_t> indices,
                                             std::int64_t rows) {
    constexpr std::size_t kMostDimensions = 4;
    if (indices.empty() ||
        std::ranges::any_of(indices, [&](std::int64_t i) { return i < 0 || i >= rows; })) {
        return {};
    }
    IndexPattern pattern{indices[0]};
    // The pattern so far gives the first `block` indices, and the next dimension repeats that.
    for (std::size_t block = 1; block < indices.size();) {
        const std::int64_t step = indices[block] - indices[0];
        std::size_t end = block;
        while (end < indices.size() && indices[end] == indices[end - block] + step) {
            ++end;
        }
        const std::size_t extent = end / block;
        if (extent == 1 || indices.size() % (extent * block) != 0 ||
            pattern.shape.size() == kMostDimensions) {
            return {};
        }
        pattern.shape.insert(pattern.shape.begin(), static_cast<std::int64_t>(extent));
        pattern.steps.insert(pattern.steps.begin(), step);
        block *= extent;
    }
    return pattern;
}

View IndexPattern::pick(const View& table, std::size_t axis) const {
    View view = table.indexed(axis, first);
    for (std::size_t d = 0; d < shape.size(); ++d) {
        view = view.with_axis(axis + d, shape[d]);
        view.strides[axis + d] = steps[d] * table.strides[axis];
    }
    return view;
}

bool IndexPattern::nests() const {
    for (std::size_t outer = 0; outer < shape.size(); ++outer) {
        std::int64_t reached = 0;
        for (std::size_t d = 0; d < shape.size(); ++d) {
            const bool is_inner = d != outer && std::abs(steps[d]) <= std::abs(steps[outer]);
            reached += is_inner ? std::abs(steps[d]) * (shape[d] - 1) : 0;
        }
        if (std::abs(steps[outer]) <= reached) {
            return false;
        }
    }
    return true;
}

}  // namespace npu::umd
