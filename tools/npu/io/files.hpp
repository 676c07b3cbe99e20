// SPDX-License-Identifier: MIT
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace npu::cli {

// Reads to the end, so pipes and sysfs files work too.
std::vector<std::byte> read_file(const std::filesystem::path& path);

// Afterwards the file has all of `content`, or is as it was.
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
