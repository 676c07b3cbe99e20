// SPDX-License-Identifier: MIT
#include "tools/npu/io/labels.hpp"

#include <algorithm>
#include <charconv>

#include "tools/npu/io/text.hpp"

namespace npu::cli {
namespace {

// Names can begin with digits too, so numbering must be on every line, unique, and start at 0 or 1.
std::map<std::size_t, std::string> parse_numbered(const std::vector<std::string>& lines) {
    std::map<std::size_t, std::string> names;
    for (const std::string_view line : lines) {
        if (line.empty()) {
            continue;
        }
        std::size_t number = 0;
        const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), number);
        const std::string_view rest = line.substr(end - line.data());
        const std::size_t name_at = rest.starts_with(". ") ? 2 : rest.find_first_not_of(" \t:,;");
        if (error != std::errc() || name_at == 0 || name_at == std::string_view::npos ||
            !names.emplace(number, trim(rest.substr(name_at))).second) {
            return {};
        }
    }
    return names.empty() || names.begin()->first > 1 ? decltype(names){} : names;
}

}  // namespace

Labels::Labels(const std::string& path)
    : lines_(split_lines(read_text(path))), by_number_(parse_numbered(lines_)) {}

std::string Labels::name_of(std::size_t index) const {
    if (by_number_.empty()) {
        return index < lines_.size() ? lines_[index] : "";
    }
    const auto found = by_number_.find(index);
    return found != by_number_.end() ? found->second : "";
}

std::size_t Labels::size() const {
    return lines_.size() - std::ranges::count(lines_, "");
}

std::optional<std::vector<std::string>> Labels::fit(std::size_t classes) const {
    // Numbers may have gaps, but the last one names the last class.
    if (!by_number_.empty()) {
        const std::size_t last = by_number_.rbegin()->first;
        const std::size_t first_class = last == classes && by_number_.begin()->first == 1 ? 1 : 0;
        if (classes > 0 && last - first_class == classes - 1) {
            std::vector<std::string> names(classes);
            for (const auto& [number, name] : by_number_) {
                names[number - first_class] = name;
            }
            return names;
        }
    }
    // A blank line is a class without a name if that makes the count right.
    std::vector<std::string> names = lines_;
    if (names.size() != classes) {
        std::erase(names, "");
    }
    // Or it sets a remark off from the names.
    const auto remark = std::ranges::find(lines_, "");
    if (names.size() != classes && remark != lines_.end() && remark - lines_.begin() > 1) {
        names.assign(lines_.begin(), remark);
    }
    return names.size() == classes ? std::optional(names) : std::nullopt;
}

}  // namespace npu::cli
