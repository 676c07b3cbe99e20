// SPDX-License-Identifier: MIT
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace npu::umd {

// Text from a file, made fit for a message: valid UTF-8, with '?' for each byte that is not or that
// a terminal would obey. What follows the first `limit` bytes becomes "...".
std::string printable(std::string_view text, std::size_t limit = 80);

}  // namespace npu::umd
