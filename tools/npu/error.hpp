// SPDX-License-Identifier: MIT
#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace npu::cli {

inline constexpr int kExitFailure = 1;
inline constexpr int kExitUsage = 2;

// The command line is wrong, rather than a file or the device.
struct UsageError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// A result cannot be stored, which is no fault of the sample that it came from.
struct WriteError : std::runtime_error {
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

// Says what was assumed about the inputs, once however many samples there are.
inline void note_assumption(const std::string& message) {
    static std::set<std::string> said;
    if (said.insert(message).second) {
        // A progress bar may be on the line.
        std::fputs(::isatty(STDERR_FILENO) != 0 ? "\r\x1b[K" : "", stderr);
        print_message(message);
    }
}

}  // namespace npu::cli
