// SPDX-License-Identifier: MIT
#pragma once

#include <chrono>
#include <cstddef>

namespace npu::cli {

// A bar on standard error, if that is a terminal and there is more than one step.
class Progress {
public:
    explicit Progress(std::size_t total);
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;
    ~Progress() { hide(); }

    void show(std::size_t done);
    // Call this before printing anything else.
    void hide();

private:
    std::size_t total_;
    bool enabled_;
    bool visible_ = false;
    std::chrono::steady_clock::time_point drawn_at_;
};

}  // namespace npu::cli
