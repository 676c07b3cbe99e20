// SPDX-License-Identifier: MIT
#include "tools/npu/spelling.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace npu::cli {
namespace {

// Letters added, dropped or replaced, and neighbours swapped.
std::size_t slips(std::string_view a, std::string_view b) {
    std::vector cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
    for (std::size_t i = 0; i <= a.size(); ++i) {
        for (std::size_t j = 0; j <= b.size(); ++j) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                                   cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
                cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
            }
        }
    }
    return cost[a.size()][b.size()];
}

std::string_view without_dashes(std::string_view word) {
    return word.substr(std::min(word.find_first_not_of('-'), word.size()));
}

}  // namespace

std::string did_you_mean(std::string_view word, const std::vector<std::string>& names) {
    const std::string_view typed = without_dashes(word);
    const auto distance = [typed](const std::string& name) {
        const std::string_view stem = without_dashes(name);
        const std::size_t count = slips(typed, stem);
        return typed.size() > 2 && stem.starts_with(typed) ? std::min<std::size_t>(count, 1)
                                                           : count;
    };
    const auto best = std::ranges::min_element(names, {}, distance);
    const bool is_near = best != names.end() && distance(*best) <= (typed.size() + 1) / 3;
    return is_near ? fmt::format("; did you mean {}?", *best) : "";
}

}  // namespace npu::cli
