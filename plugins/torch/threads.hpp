// SPDX-License-Identifier: MIT
// Ctrl-C and Python's exit, for the threads that use the device.
#pragma once

#include <cstdint>
#include <vector>

namespace npu::pytorch {

// For a thread that is about to use the device. Throws if it has been dismissed.
void admit_thread();

// For a thread that is waiting. Throws also if one of Python's signal handlers does.
void attend_thread();

// Dismisses every other thread, and gives the ids of those that have used the device.
std::vector<std::int64_t> dismiss_threads();

}  // namespace npu::pytorch
