// SPDX-License-Identifier: MIT
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace npu::cli {

// No tensor is larger, and an endless source such as /dev/zero must not take all memory.
inline constexpr std::size_t kMaxFileBytes = (std::size_t{4} << 30) + 4096;

// Reads to the end, so pipes and sysfs files work too.
std::vector<std::byte> read_file(const std::filesystem::path& path);

// Throws unless the file has all of these bytes.
std::vector<std::byte> read_part(const std::filesystem::path& path, std::size_t offset,
                                 std::size_t size);

// Afterwards the file has all of `content`, or is as it was. No other file remains, even if a
// signal ends the process. Both functions throw WriteError.
void write_file(const std::filesystem::path& path, std::string_view content);
void create_folder(const std::filesystem::path& path);

// False if either does not exist.
bool is_same_file(const std::filesystem::path& one, const std::filesystem::path& other);

std::string lower_case_extension(const std::filesystem::path& path);
bool is_raw_name(const std::filesystem::path& path);

inline std::string_view as_text(std::span<const std::byte> bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace npu::cli
