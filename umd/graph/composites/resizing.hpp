// SPDX-License-Identifier: MIT
#pragma once

namespace npu::umd {

// The `positions` of a `resample` count this many to a pixel, which holds any fp32 position to well
// within what a result could show.
inline constexpr double kPositionsPerPixel = 0x1p32;
// Beyond this, fp32 cannot tell one pixel from the next.
inline constexpr double kFarthestPixel = 0x1p24;

}  // namespace npu::umd
