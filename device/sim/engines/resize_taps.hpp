// SPDX-License-Identifier: MIT
// What the tuned paths of RESIZE share.
#pragma once

#include <hw/commands.h>

#include <cstddef>
#include <cstdint>

#include "device/sim/engines/geometry.hpp"

namespace npu::sim {

// A struct npu_resize_tap with its indices turned into byte offsets.
struct Tap {
    std::size_t offset[2];
    std::int32_t weight[2];
};

inline Tap tap_at(Sram sram, std::uint32_t table, std::uint32_t index, std::int32_t origin,
                  std::uint32_t size, std::size_t stride) {
    const auto tap = sram.entry<npu_resize_tap>(table, index);
    return {{resize_source(tap.index[0], origin, size) * stride,
             resize_source(tap.index[1], origin, size) * stride},
            {tap.weight[0], tap.weight[1]}};
}

inline Tap row_tap(const npu_cmd_resize& command, Sram sram, std::uint32_t y) {
    return tap_at(sram, command.rows, y, command.row_origin, command.input.height,
                  command.input.row_stride);
}

inline Tap column_tap(const npu_cmd_resize& command, Sram sram, std::uint32_t x) {
    return tap_at(sram, command.columns, x, command.column_origin, command.input.width,
                  command.input.pixel_stride);
}

// A result that stores a value in the type, saturating an integer.
inline npu_result saturating(ElementType type) {
    if (is_float(type)) {
        return {.min = kSignBit | kInfinityBits, .max = kInfinityBits, .type = type};
    }
    return {.min = range_of(type).min, .max = range_of(type).max, .type = type};
}

}  // namespace npu::sim
