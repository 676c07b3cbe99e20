// SPDX-License-Identifier: MIT
#pragma once

#include <sys/types.h>

#include "tools/vm/guest/system.hpp"

namespace npu::vm {

// What to run, and how.
struct Launch {
    // From the data of Kind::Start, which launch.py makes.
    explicit Launch(const std::string& data);

    std::vector<std::string> command;
    std::vector<std::string> environment;
    Path folder;
    uid_t user = 0;
    std::vector<gid_t> groups;  // the primary one first
    mode_t mask = 0;
    bool terminal = false;         // stdin and stdout are one
    bool terminal_stderr = false;  // and so is stderr

    // For a guest that stays: how often files that it has read have changed on the host, and what
    // is now shown at the top of its scratch folders.
    unsigned changes = 0;
    std::vector<std::string> in_scratch;
};

// The user's command, and our ends of its streams, which do not block.
struct Command {
    // Starts it in a session of its own. One that cannot be run exits with 126 or 127.
    static Command start(const Launch& launch);

    pid_t pid = -1;
    Fd input;
    Fd output;
    Fd errors;  // closed if stderr is the terminal
};

}  // namespace npu::vm
