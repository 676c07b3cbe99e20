// SPDX-License-Identifier: MIT
// Where the elements of a command's operands lie.
#pragma once

#include <hw/command_cost.h>
#include <hw/commands.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "device/sim/engines/spec.hpp"

namespace npu::sim {

using Extents = std::array<std::uint32_t, NPU_DIMS>;
using Position = std::array<std::uint32_t, NPU_DIMS>;

// The position with this row-major index.
inline Position position_at(const Extents& extents, std::uint32_t index) {
    Position position{};
    for (int d = NPU_DIMS - 1; d >= 0 && index != 0; --d) {
        position[d] = index % extents[d];
        index /= extents[d];
    }
    return position;
}

// Moves to the next position in row-major order.
inline void advance(Position& position, const Extents& extents) {
    for (int d = NPU_DIMS - 1; d >= 0 && ++position[d] == extents[d]; --d) {
        position[d] = 0;
    }
}

inline std::uint32_t count_of(const Extents& extents) {
    return npu_positions(extents.data());
}

// Negative strides work by wrapping.
template <typename Stride>
std::uint64_t offset_of(const Stride (&stride)[NPU_DIMS], const Position& position) {
    std::uint64_t offset = 0;
    for (int d = 0; d < NPU_DIMS; ++d) {
        offset += position[d] * static_cast<std::uint64_t>(stride[d]);
    }
    return offset;
}

// A validated command's view of SRAM.
class Sram {
public:
    explicit Sram(std::byte* base) : base_(base) {}

    std::byte* at(std::uint64_t address) const { return base_ + address; }

    std::byte* at(const npu_block& block, const Position& position) const {
        return at(block.address + offset_of(block.stride, position));
    }

    std::byte* pixel(const npu_feature_map& map, std::uint64_t y, std::uint64_t x) const {
        return at(map.address + y * map.row_stride + x * map.pixel_stride);
    }

    // Null for a pixel outside the map.
    const std::byte* find_pixel(const npu_feature_map& map, std::int64_t y, std::int64_t x) const {
        return y >= 0 && y < map.height && x >= 0 && x < map.width ? pixel(map, y, x) : nullptr;
    }

    // Entry `index` of an array of T.
    template <typename T>
    T entry(std::uint32_t array, std::uint64_t index) const {
        return read<T>(at(array + index * sizeof(T)));
    }

private:
    std::byte* base_;
};

// Whether all the pixels of a map, in row-major order, are its pixel stride apart.
inline bool rows_abut(const npu_feature_map& map) {
    return map.height == 1 || map.row_stride == std::uint64_t{map.width} * map.pixel_stride;
}

// Calls visit(first, done, count) for each evenly spaced run of `pixels` pixels that follow each
// other in row-major order from `pixel`.
template <typename Visit>
[[gnu::always_inline]] inline void for_each_even_run(Sram sram, const npu_feature_map& map,
                                                     std::uint32_t pixel, std::size_t pixels,
                                                     Visit visit) {
    const std::uint32_t longest = map.width * (rows_abut(map) ? map.height : 1);
    std::uint32_t y = pixel < longest ? 0 : pixel / longest;
    for (std::size_t x = pixel - y * longest, done = 0; done < pixels; x = 0, ++y) {
        const std::size_t count = std::min(pixels - done, longest - x);
        visit(sram.pixel(map, y, x), done, count);
        done += count;
    }
}

// The input row that tap row i of output row y reads, and likewise the column.
inline std::int64_t tap_row(const npu_window& window, std::int64_t y, std::int64_t i) {
    return y * window.stride_y + i * window.dilation_y - window.pad_top;
}

inline std::int64_t tap_column(const npu_window& window, std::int64_t x, std::int64_t j) {
    return x * window.stride_x + j * window.dilation_x - window.pad_left;
}

// A row or column of RESIZE's input.
inline std::uint32_t resize_source(std::uint32_t index, std::int32_t origin, std::uint32_t size) {
    return std::clamp<std::int64_t>(std::int64_t{index} - origin, 0, size - 1);
}

// REDUCE's dimensions in two sets, each with an extent of 1 in the other's.
struct ReducedAxes {
    explicit ReducedAxes(const npu_cmd_reduce& command) {
        for (int d = 0; d < NPU_DIMS; ++d) {
            const bool reduced = (command.axes >> d) & 1;
            kept[d] = reduced ? 1 : command.extent[d];
            folded[d] = reduced ? command.extent[d] : 1;
        }
    }

    Extents kept;
    Extents folded;
};

}  // namespace npu::sim
