// SPDX-License-Identifier: MIT
#include "tools/npu/io/text.hpp"

#include <iconv.h>

#include <algorithm>
#include <optional>

#include "tools/npu/error.hpp"
#include "tools/npu/io/files.hpp"

namespace npu::cli {
namespace {

std::optional<std::string> to_utf8(std::string text, const char* encoding) {
    iconv_t converter = ::iconv_open("UTF-8", encoding);
    if (converter == reinterpret_cast<iconv_t>(-1)) {
        fail("this system's iconv cannot read {}; save the file as UTF-8", encoding);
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
        fail("it is not a text file; save it as UTF-8");
    }
    constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
    return text->substr(text->starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

}  // namespace

std::string read_text(const std::string& path) {
    const std::string text =
        about_file(path, [file = read_file(path)] { return decode(std::string(as_text(file))); });
    std::string lines;
    for (std::size_t i = 0; i < text.size(); ++i) {
        if (text[i] != '\n' || i == 0 || text[i - 1] != '\r') {
            lines += text[i] == '\r' ? '\n' : text[i];
        }
    }
    // 0x1a ends some files from Windows.
    lines.erase(lines.find_last_not_of(" \t\n\x1a") + 1);
    return lines;
}

std::string_view trim(std::string_view text) {
    constexpr std::string_view kBlanks = " \t";
    text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
    return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::vector<std::string> split_lines(std::string_view text) {
    std::vector<std::string> lines;
    for (std::size_t start = 0; start < text.size();) {
        const std::size_t end = std::min(text.find('\n', start), text.size());
        lines.emplace_back(trim(text.substr(start, end - start)));
        start = end + 1;
    }
    return lines;
}

}  // namespace npu::cli
