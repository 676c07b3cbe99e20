// SPDX-License-Identifier: MIT
// Gives each temporary a place in SRAM or in the scratch region.
#pragma once

#include <cstdint>
#include <vector>

#include "umd/compiler/plan/plan.hpp"

namespace npu::umd {

// Of every buffer and staging slot: a cache line of the host.
inline constexpr std::int64_t kAlignment = 64;

// The smallest tile of any kernel fits in this much SRAM.
inline constexpr std::int64_t kMinStagingBytes = 48 << 10;

struct AllocationOptions {
    std::int64_t sram_bytes;
    bool keep_in_sram;  // else every temporary goes to the scratch region
    bool reuse_memory;  // else no two temporaries share a place
};

struct Allocation {
    // For each kernel, the end of the highest live temporary. SRAM above that is for staging tiles.
    std::vector<std::int64_t> sram_top;
    std::vector<std::int64_t> scratch_top;
    std::int64_t scratch_bytes = 0;
};

Allocation allocate(Plan& plan, const AllocationOptions& options);

}  // namespace npu::umd
