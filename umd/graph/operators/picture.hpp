// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>

namespace npu::umd {

// One channel of a window this large fits the smallest SRAM. A larger window is pooled by a
// reduction for each of its positions.
inline constexpr std::int64_t kMaxPoolTaps = 8192;

}  // namespace npu::umd
