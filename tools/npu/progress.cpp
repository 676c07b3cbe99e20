// SPDX-License-Identifier: MIT
#include "tools/npu/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <string>

namespace npu::cli {

Progress::Progress(std::size_t total)
    : total_(total), enabled_(total > 1 && ::isatty(STDERR_FILENO) != 0) {}

void Progress::show(std::size_t done) {
    constexpr std::size_t kWidth = 40;
    constexpr std::chrono::milliseconds kInterval(100);
    const auto now = std::chrono::steady_clock::now();
    if (!enabled_ || (visible_ && now < drawn_at_ + kInterval)) {
        return;
    }
    const std::string bar(kWidth * done / total_, '#');
    std::fputs(fmt::format("\r[{:{}}] {}/{}", bar, kWidth, done, total_).c_str(), stderr);
    visible_ = true;
    drawn_at_ = now;
}

void Progress::hide() {
    if (visible_) {
        std::fputs("\r\x1b[K", stderr);
        visible_ = false;
    }
}

}  // namespace npu::cli
