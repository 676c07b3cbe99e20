// SPDX-License-Identifier: MIT
#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace npu::vfio_user {

class Fd {
public:
    Fd() = default;
    explicit Fd(int fd) : fd_(fd) {}
    Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    Fd& operator=(Fd&& other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~Fd() {
        if (fd_ >= 0) {
            ::close(fd_);
        }
    }

    int get() const { return fd_; }
    explicit operator bool() const { return fd_ >= 0; }

private:
    int fd_ = -1;
};

// Returns `result` unless it is negative. `what` completes "cannot ...".
inline int check(long result, const std::string& what) {
    if (result < 0) {
        throw std::system_error(errno, std::generic_category(), "cannot " + what);
    }
    return static_cast<int>(result);
}

// A line that cannot be written is no reason to stop serving.
inline void say(std::string_view line) {
    std::fputs(fmt::format("npu-vfio-user: {}\n", line).c_str(), stderr);
}

}  // namespace npu::vfio_user
