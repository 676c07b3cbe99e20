// SPDX-License-Identifier: MIT
// To the modelled chip a small tile is almost free, but not to the host that emulates it. The
// compiler adds these to its estimates when it chooses tiles and stripes. No modelled cycle has
// them.
#pragma once

#include <cstdint>

namespace npu::umd::host {

// In cycles: for each command, and for each run of a copy. A tiling is also charged for passing
// each tile's operands through the SRAM port.
inline constexpr double kCommandCycles = 384;
inline constexpr double kRunCycles = 2;

// In bytes of memory traffic: for each kernel, and for each multiply-add or step that is repeated.
inline constexpr double kKernelBytes = 8192;
inline constexpr double kWorkBytes = 0.25;

// Stripes whose number costs nothing else are kept to this size, which a core's own cache holds.
inline constexpr double kStripeBytes = 384 << 10;
// But a product rearranges its weights for each stripe, which takes this many rows to repay.
inline constexpr double kStripeRows = 96;

// The operands of a launch's tile stay in the host's L2 cache between their copies and the kernel.
inline constexpr std::int64_t kLaunchBytes = 512 << 10;

}  // namespace npu::umd::host
