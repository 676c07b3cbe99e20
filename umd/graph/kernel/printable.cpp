// SPDX-License-Identifier: MIT
#include "umd/graph/kernel/printable.hpp"

#include <array>
#include <bit>
#include <cstdint>

namespace npu::umd {
namespace {

// The bytes of the first character, or 0 if it is malformed or a control character.
std::size_t printable_length(std::string_view text) {
    const auto lead = static_cast<std::uint8_t>(text[0]);
    const auto length = static_cast<std::size_t>(std::countl_one(lead));
    if (length == 0) {
        return lead >= ' ' && lead != 0x7f ? 1 : 0;
    }
    if (length == 1 || length > 4 || length > text.size()) {
        return 0;
    }
    std::uint32_t code = lead & (0x7fU >> length);
    for (const char c : text.substr(1, length - 1)) {
        if ((c & 0xc0) != 0x80) {
            return 0;
        }
        code = code << 6 | (c & 0x3f);
    }
    constexpr std::array<std::uint32_t, 3> kLeast{0xa0, 0x800, 0x10000};
    const bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= kLeast[length - 2] && code <= 0x10ffff && !surrogate ? length : 0;
}

}  // namespace

std::string printable(std::string_view text, std::size_t limit) {
    std::string result;
    while (!text.empty() && result.size() < limit) {
        const std::size_t length = printable_length(text);
        result += length > 0 ? text.substr(0, length) : "?";
        text.remove_prefix(length > 0 ? length : 1);
    }
    return text.empty() ? result : result + "...";
}

}  // namespace npu::umd
