// SPDX-License-Identifier: MIT
#pragma once

#include <hw/command_cost.h>
#include <hw/commands.h>

#include <algorithm>
#include <cstdint>
#include "device/sim/engines/simd/lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {

// `total` items in `count` parts whose sizes differ by at most one.
struct Parts {
    // The fewest of at most `limit` items, or the next multiple of `multiple` if there are enough.
    Parts(std::uint64_t items, std::uint64_t limit, std::uint64_t multiple = 1)
        : total(items),
          count(std::min<std::uint64_t>(
              items,
              npu_divide_up(items, std::max<std::uint64_t>(limit, 1) * multiple) * multiple)) {}

    std::uint32_t begin(std::uint64_t part) const { return part * total / count; }
    std::uint32_t largest() const { return npu_divide_up(total, count); }

    std::uint32_t total;
    std::uint32_t count;
};

// Pixels that follow each other in row-major order: whole rows, or a part of one.
struct Rectangle {
    std::uint32_t pixels() const { return rows * columns; }

    std::uint32_t y;
    std::uint32_t x;
    std::uint32_t rows;
    std::uint32_t columns;
};

// A picture cut into rectangles of at most `limit` pixels, which `threads` can share evenly.
struct Rectangles {
    Rectangles(const npu_feature_map& map, std::uint64_t limit, unsigned threads = 1)
        : pieces(map.width, limit, map.height == 1 && map.width > limit ? threads : 1),
          bands(map.height, limit / map.width,
                std::uint64_t{map.height} * map.width > limit ? threads : 1) {}

    std::uint32_t count() const { return bands.count * pieces.count; }

    Rectangle operator[](std::uint32_t index) const {
        const std::uint32_t band = index / pieces.count;
        const std::uint32_t piece = index % pieces.count;
        const std::uint32_t y = bands.begin(band);
        const std::uint32_t x = pieces.begin(piece);
        return {y, x, bands.begin(band + 1) - y, pieces.begin(piece + 1) - x};
    }

    Parts pieces;  // of a row
    Parts bands;
};

// How many input pixels lie under `outputs` output pixels, down or across.
inline std::uint64_t rows_under(const npu_window& window, std::uint64_t outputs) {
    return (outputs - 1) * window.stride_y + (window.height - 1ULL) * window.dilation_y + 1;
}

inline std::uint64_t columns_under(const npu_window& window, std::uint64_t outputs) {
    return (outputs - 1) * window.stride_x + (window.width - 1ULL) * window.dilation_x + 1;
}

// Which of `count` columns, from `left` on, lie inside a map: those from `begin` up to `end`.
struct Inside {
    Inside(const npu_feature_map& map, std::int64_t left, std::int64_t count)
        : begin(std::clamp<std::int64_t>(-left, 0, count)),
          end(std::clamp<std::int64_t>(map.width - left, begin, count)) {}

    std::int64_t begin;
    std::int64_t end;
};

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
