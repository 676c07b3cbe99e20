// SPDX-License-Identifier: MIT
#include "umd/common/log.hpp"

#include <chrono>
#include <cstdio>
#include <cstdlib>

namespace npu::umd {

bool debug_enabled() {
    static const bool enabled = [] {
        const char* level = std::getenv("NPU_LOG");
        return level != nullptr && std::string_view(level) == "debug";
    }();
    return enabled;
}

void write_log_line(std::string_view line) {
    static const auto start = std::chrono::steady_clock::now();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    std::fprintf(stderr, "npu [%10.6f] %.*s\n", elapsed.count(), static_cast<int>(line.size()),
                 line.data());
}

}  // namespace npu::umd
