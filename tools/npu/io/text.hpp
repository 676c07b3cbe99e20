// SPDX-License-Identifier: MIT
// Text files, as people save them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace npu::cli {

// A file in UTF-8, UTF-16 or Windows-1252, as UTF-8. Lines end with '\n', and there is no byte
// order mark at the start and no blank space at the end.
std::string read_text(const std::string& path);

std::string_view trim(std::string_view text);

// Each line is trimmed.
std::vector<std::string> split_lines(std::string_view text);

}  // namespace npu::cli
