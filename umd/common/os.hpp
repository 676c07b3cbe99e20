// SPDX-License-Identifier: MIT
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace npu::umd {

// Throws "`action`: <what `error` means>", with the kind of Error that suits that errno value.
[[noreturn]] void fail_with_errno(int error, std::string_view action);

// Reads to the end, so pipes and sysfs files work too.
std::vector<std::byte> read_file(const std::string& path);

// Owns what mmap() returned.
class Mapping {
public:
    Mapping() = default;
    Mapping(std::size_t size, int protection, int flags, int fd, std::size_t offset);
    Mapping(Mapping&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
    Mapping& operator=(Mapping&& other) noexcept {
        std::swap(bytes_, other.bytes_);
        return *this;
    }
    ~Mapping();

    std::byte* data() const { return bytes_.data(); }
    std::size_t size() const { return bytes_.size(); }

private:
    std::span<std::byte> bytes_;
};

}  // namespace npu::umd
