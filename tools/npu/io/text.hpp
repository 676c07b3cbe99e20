// SPDX-License-Identifier: MIT
// Text files, which are UTF-8.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace npu::cli {

bool is_utf8(std::string_view text);

// Throws unless the file is UTF-8. In the result, lines end with '\n', and there is no byte order
// mark at the start and no blank space at the end.
std::string decode_text(std::string_view file);

std::string_view trim(std::string_view text);

// Each line is trimmed.
std::vector<std::string> split_lines(std::string_view text);

// The same for texts that differ only in case, or in how Unicode spells their letters.
std::string folded(std::string_view text);

// From 3, 3.0 or 3e+00.
std::optional<std::size_t> whole_number(std::string_view text);

}  // namespace npu::cli
