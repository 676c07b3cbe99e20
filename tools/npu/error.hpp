// SPDX-License-Identifier: MIT
#pragma once

#include <fmt/core.h>

#include <cstdio>
#include <stdexcept>
#include <string_view>
#include <utility>

namespace npu::cli {

inline constexpr int kExitFailure = 1;
inline constexpr int kExitUsage = 2;

// The command line is wrong, rather than a file or the device.
struct UsageError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

template <typename Kind = std::runtime_error, typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
    throw Kind(fmt::format(format, std::forward<Args>(args)...));
}

// Runs `body`, and puts `path` in front of the message of any failure.
template <typename Body>
auto about_file(std::string_view path, const Body& body) {
    try {
        return body();
    } catch (const std::runtime_error& error) {
        fail("{}: {}", path, error.what());
    }
}

inline void print_message(std::string_view message) {
    std::fflush(stdout);
    fmt::print(stderr, "npu: {}\n", message);
}

}  // namespace npu::cli
