// SPDX-License-Identifier: MIT
// Extents that vary are rounded up to a few buckets, since each new extent needs a program.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace npu::kit {

// By default the buckets are the powers of two. Both members must be such powers.
struct Buckets {
    std::int64_t least_step = 1;
    std::int64_t per_doubling = 1;

    // The distance between the buckets around this extent.
    constexpr std::int64_t step(std::int64_t extent) const {
        const std::uint64_t below = extent > 0 ? extent - 1 : 0;
        return std::max(least_step, std::int64_t(std::bit_floor(below)) / per_doubling);
    }

    constexpr std::int64_t round_up(std::int64_t extent) const {
        const std::int64_t size = step(extent);
        return (extent + size - 1) / size * size;
    }
};

}  // namespace npu::kit
