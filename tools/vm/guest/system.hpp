// SPDX-License-Identifier: MIT
// System calls that report failure by throwing std::system_error.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace npu::vm {

using Path = std::filesystem::path;

// Returns `result` unless it is negative. `what` completes "cannot ...".
long check(long result, const std::string& what);

class Fd {
public:
    Fd() = default;
    Fd(long result, const std::string& what) : fd_(static_cast<int>(check(result, what))) {}
    Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    Fd& operator=(Fd&& other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~Fd() { close(); }

    int get() const { return fd_; }
    explicit operator bool() const { return fd_ >= 0; }
    void close();

private:
    int fd_ = -1;
};

Fd open_file(const Path& path, int flags);
// What one read() gives: nothing at the end of the input, or if it would block.
std::string read_some(int fd);
// Throws at the end of the input.
void read_exactly(int fd, void* data, size_t size);
void write_all(int fd, std::string_view data);
std::string read_file(const Path& path);
void write_file(const Path& path, std::string_view data);
// A folder's entries; none if it does not exist.
std::vector<Path> list(const Path& folder);
// The words of a text in which each ends with a null character.
std::vector<std::string> split_words(std::string_view text);

}  // namespace npu::vm
