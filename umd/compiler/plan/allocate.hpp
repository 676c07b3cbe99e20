// SPDX-License-Identifier: MIT
// Gives each temporary a place in SRAM or in the scratch region.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "umd/compiler/plan/plan.hpp"

namespace npu::umd {

// Of every buffer and staging slot: a cache line of the host.
inline constexpr std::int64_t kAlignment = 64;

// The smallest tile of any kernel fits in this much SRAM.
inline constexpr std::int64_t kMinStagingBytes = 48 << 10;
// With less than this, tiles are so small that operands are loaded many times over.
inline constexpr std::int64_t kAmpleStagingBytes = 256 << 10;

// What every kernel has for its tiles.
inline std::int64_t least_staging_bytes(std::int64_t sram_bytes) {
    return std::max(std::clamp(sram_bytes / 4, kMinStagingBytes, kAmpleStagingBytes),
                    sram_bytes / 8);
}

struct AllocationOptions {
    std::int64_t sram_bytes;
    bool keep_in_sram;            // else every temporary goes to the scratch region
    bool reuse_memory;            // else no two temporaries share a place
    std::int64_t least_room = 0;  // for tiles, if a user's kernel needs more than all others do

    // For temporaries. The rest is for staging tiles.
    std::int64_t resident_bytes() const {
        return keep_in_sram ? sram_bytes - std::max(least_staging_bytes(sram_bytes), least_room)
                            : -1;
    }
};

struct Allocation {
    // For each kernel, the end of the highest live temporary. SRAM above that is for staging tiles.
    std::vector<std::int64_t> sram_top;
    std::vector<std::int64_t> scratch_top;
    std::int64_t scratch_bytes = 0;
    double spilled_bytes = 0;  // that kernels read and write in the scratch region
};

// What a kernel moves for an operand that is not in SRAM: a repeated element counts once.
double traffic_of(const View& view);

Allocation allocate(Plan& plan, const AllocationOptions& options);

}  // namespace npu::umd
