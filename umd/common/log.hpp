// SPDX-License-Identifier: MIT
#pragma once

#include <fmt/core.h>

#include <string_view>
#include <utility>

namespace npu::umd {

// Whether the user asked for a trace with NPU_LOG=debug. The library is otherwise silent.
bool debug_enabled();

void write_log_line(std::string_view line);

template <typename... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
    if (debug_enabled()) {
        write_log_line(fmt::format(format, std::forward<Args>(args)...));
    }
}

}  // namespace npu::umd
