// SPDX-License-Identifier: MIT
// The cross compiler comes without a C++ library, so the firmware names its own types.
#pragma once

#include <hw/types.h>

namespace npu::fw {

using u8 = __u8;
using u16 = __u16;
using u32 = __u32;
using u64 = __u64;

// Nanoseconds of the device's timer.
using Time = u64;
constexpr Time kNever = ~Time{0};

using QueueId = u16;
constexpr QueueId kNoQueue = 0xffff;

}  // namespace npu::fw
