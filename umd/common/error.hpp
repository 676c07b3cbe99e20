// SPDX-License-Identifier: MIT
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace npu::umd {

// What went wrong, as far as a caller can act on it. The C ABI reports it as an npu_status.
enum class ErrorKind {
    InvalidArgument,  // the caller broke the API's contract
    InvalidModel,     // a model or program is damaged or of another format
    Unsupported,      // well formed, but beyond the compiler or the device
    Io,               // a file cannot be read or written
    NoDevice,
    PermissionDenied,
    OutOfMemory,
    Timeout,
    JobFailed,   // the job faulted or was lost in a reset; the next one may work
    DeviceLost,  // the device is gone
    Internal,
};

// The one way in which the library's inner layers report a failure.
class Error : public std::runtime_error {
public:
    Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

    ErrorKind kind() const { return kind_; }

private:
    ErrorKind kind_;
};

template <typename... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) {
    throw Error(kind, fmt::format(format, std::forward<Args>(args)...));
}

// The two ways in which an operator is turned down: as malformed, and as beyond the device.
template <typename... Args>
void expect(bool holds, fmt::format_string<Args...> format, Args&&... args) {
    if (!holds) {
        fail(ErrorKind::InvalidArgument, format, std::forward<Args>(args)...);
    }
}

inline void refuse_if(bool present, std::string_view feature) {
    if (present) {
        fail(ErrorKind::Unsupported, "it is not supported with {}", feature);
    }
}

}  // namespace npu::umd
