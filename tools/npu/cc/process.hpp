// SPDX-License-Identifier: MIT
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

namespace npu::cli {

using Command = std::vector<std::string>;

// Another program, which runs without a shell. The destructor waits for it.
class Process {
public:
    // What it prints goes to the file `log`, or if that is empty, to where our own text does.
    explicit Process(Command command, const std::filesystem::path& log = {});
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    ~Process() { succeeds(); }

    // Waits for it. A program that could not be started has failed.
    bool succeeds();

private:
    pid_t running_ = 0;
    bool succeeded_ = false;
};

}  // namespace npu::cli
