// SPDX-License-Identifier: MIT
#include "tools/npu/io/text.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <memory>

#include "tools/npu/error.hpp"
#include "tools/npu/io/files.hpp"

namespace npu::cli {
namespace {

const utf8proc_uint8_t* bytes_of(std::string_view text) {
    return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

}  // namespace

bool is_utf8(std::string_view text) {
    return utf8proc_decompose(bytes_of(text), std::ssize(text), nullptr, 0, {}) >= 0;
}

std::string decode_text(std::string_view file) {
    if (!is_utf8(file)) {
        fail("it is not UTF-8 text; save it as UTF-8");
    }
    if (file.find('\0') != file.npos) {
        fail("it is not a text file, as it has a NUL character; save it as UTF-8");
    }
    constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
    const std::string_view text =
        file.substr(file.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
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

std::string folded(std::string_view text) {
    constexpr auto kOptions = static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE |
                                                             UTF8PROC_COMPAT | UTF8PROC_CASEFOLD);
    utf8proc_uint8_t* result = nullptr;
    const utf8proc_ssize_t size = utf8proc_map(bytes_of(text), std::ssize(text), &result, kOptions);
    const std::unique_ptr<void, void (*)(void*)> cleanup(result, std::free);
    // A file's name need not be UTF-8.
    return size < 0 ? std::string(text) : std::string(result, result + size);
}

std::optional<std::size_t> whole_number(std::string_view text) {
    constexpr double kLimit = 0x1p53;
    double number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    // Programs give an exponent a sign or a point, which a name such as 12e3 lacks.
    const bool is_name =
        text.find_first_of("eE") != text.npos && text.find_first_of(".+-") == text.npos;
    if (error != std::errc() || end != text.data() + text.size() || is_name ||
        !(number >= 0 && number < kLimit) || number != std::trunc(number)) {
        return std::nullopt;
    }
    return static_cast<std::size_t>(number);
}

}  // namespace npu::cli
