// SPDX-License-Identifier: MIT
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace npu::cli {

// "; did you mean NAME?" if `word` is a slip away from one of `names` or begins it, or else "".
std::string did_you_mean(std::string_view word, const std::vector<std::string>& names);

}  // namespace npu::cli
