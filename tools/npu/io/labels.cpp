// SPDX-License-Identifier: MIT
#include "tools/npu/io/labels.hpp"

#include <iconv.h>

#include <algorithm>
#include <charconv>

#include "tools/npu/error.hpp"
#include "tools/npu/io/files.hpp"

namespace npu::cli {
namespace {

std::optional<std::string> to_utf8(std::string text, const char* encoding) {
    iconv_t converter = ::iconv_open("UTF-8", encoding);
    if (converter == reinterpret_cast<iconv_t>(-1)) {
        return std::nullopt;
    }
    std::string result(3 * text.size(), '\0');
    char* from = text.data();
    char* to = result.data();
    std::size_t unread = text.size();
    std::size_t room = result.size();
    ::iconv(converter, &from, &unread, &to, &room);
    ::iconv_close(converter);
    result.resize(result.size() - room);
    return unread == 0 ? std::optional(result) : std::nullopt;
}

std::string decode(const std::string& file) {
    const bool wide = file.starts_with("\xff\xfe") || file.starts_with("\xfe\xff");
    auto text = to_utf8(file, wide ? "UTF-16" : "UTF-8");
    if (!text && !wide) {
        text = to_utf8(file, "CP1252");
    }
    if (!text || text->find('\0') != std::string::npos) {
        fail("it is not a text file; save the labels as UTF-8, a line for each");
    }
    constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
    return text->substr(text->starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

std::string_view trim(std::string_view text) {
    // 0x1a ends some files from Windows.
    constexpr std::string_view kBlanks = " \t\x1a";
    text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
    return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::vector<std::string> split_lines(std::string_view text) {
    std::vector<std::string> lines;
    while (!text.empty()) {
        const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
        lines.emplace_back(trim(text.substr(0, end)));
        text.remove_prefix(end);
        text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
    }
    while (!lines.empty() && lines.back().empty()) {
        lines.pop_back();
    }
    return lines;
}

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

Labels::Labels(const std::string& path) {
    const std::string file(as_text(read_file(path)));
    lines_ = split_lines(about_file(path, [&] { return decode(file); }));
    by_number_ = parse_numbered(lines_);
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
    return names.size() == classes ? std::optional(names) : std::nullopt;
}

}  // namespace npu::cli
