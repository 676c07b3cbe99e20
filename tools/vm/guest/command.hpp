// SPDX-License-Identifier: MIT
#pragma once

#include "tools/vm/guest/plan.hpp"

namespace npu::vm {

// The user's command, and our ends of its streams, which do not block.
struct Command {
    // Starts it in a session of its own. One that cannot be run exits with 126 or 127.
    static Command start(const Plan& plan);

    pid_t pid = -1;
    Fd input;
    Fd output;
    Fd errors;  // closed if stderr is the terminal
};

}  // namespace npu::vm
