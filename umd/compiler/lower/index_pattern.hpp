// SPDX-License-Identifier: MIT
// Constant indices that a strided view can stand for, as converters write many slices.
#pragma once

#include <optional>
#include <span>

#include "umd/compiler/plan/view.hpp"

namespace npu::umd {

// In row-major order, the indices are first + position . steps, for each position of `shape`.
struct IndexPattern {
    // Nothing if they have no such pattern, or one is not in [0, rows).
    static std::optional<IndexPattern> of(std::span<const std::int64_t> indices, std::int64_t rows);

    // The rows that they pick along an axis, which becomes the pattern's dimensions.
    View pick(const View& table, std::size_t axis) const;
    // Whether each step passes all that the smaller ones reach, as a destination's must.
    bool nests() const;

    std::int64_t first;
    Shape shape;
    Integers steps;
};

}  // namespace npu::umd
