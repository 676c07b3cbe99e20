// SPDX-License-Identifier: MIT
#pragma once

#include "firmware/runtime/log.hpp"

namespace npu::fw {

// Logs why the firmware cannot go on, and traps, so that the host learns the caller's address.
[[noreturn, gnu::always_inline]] inline void panic(const char* reason) {
    log("panic: ", reason);
    __builtin_trap();
}

}  // namespace npu::fw
