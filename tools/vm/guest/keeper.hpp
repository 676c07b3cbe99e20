// SPDX-License-Identifier: MIT
// The main command of a guest that stays.
#pragma once

#include <span>

namespace npu::vm {

// Runs the commands that come through each of these ports, one at a time on each. A signal to end
// makes it exit with 0.
[[noreturn]] void keep(std::span<char*> ports);

}  // namespace npu::vm
