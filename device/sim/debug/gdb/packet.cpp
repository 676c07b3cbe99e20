// SPDX-License-Identifier: MIT
#include "device/sim/debug/gdb/packet.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace npu::sim::gdb {
namespace {

constexpr char kInterrupt = 3;
constexpr char kEscape = '}';
constexpr char kEscapeBit = 0x20;

std::uint8_t checksum_of(std::string_view text) {
    std::uint8_t sum = 0;
    for (const char character : text) {
        sum += static_cast<std::uint8_t>(character);
    }
    return sum;
}

std::optional<std::uint32_t> number_in(std::string_view hex) {
    std::uint32_t value = 0;
    const auto [end, error] = std::from_chars(hex.data(), hex.data() + hex.size(), value, 16);
    if (error != std::errc{} || end != hex.data() + hex.size()) {
        return std::nullopt;
    }
    return value;
}

}  // namespace

std::string frame(std::string_view payload) {
    std::string escaped;
    for (char character : payload) {
        if (std::string_view("$#}*").find(character) != std::string_view::npos) {
            escaped += kEscape;
            character ^= kEscapeBit;
        }
        escaped += character;
    }
    return fmt::format("${}#{:02x}", escaped, checksum_of(escaped));
}

Deframer::Found Deframer::take(char byte) {
    if (place_ == Place::Checksum) {
        checksum_ += byte;
        if (checksum_.size() < 2) {
            return Found::Nothing;
        }
        place_ = Place::Outside;
        return number_in(checksum_) == checksum_of(payload_) ? Found::Packet : Found::BadChecksum;
    }
    if (byte == '$') {
        place_ = Place::Payload;
        payload_.clear();
        checksum_.clear();
        return Found::Nothing;
    }
    if (place_ == Place::Outside) {
        // TCP loses nothing, so acknowledgements say nothing.
        return byte == kInterrupt           ? Found::Interrupt
               : byte == '+' || byte == '-' ? Found::Nothing
                                            : Found::Nonsense;
    }
    if (byte == '#') {
        place_ = Place::Checksum;
    } else if (payload_.size() == kMaxPacket) {
        return Found::Nonsense;
    } else {
        payload_ += byte;
    }
    return Found::Nothing;
}

std::string to_hex(std::span<const std::byte> bytes) {
    constexpr std::string_view kDigits = "0123456789abcdef";
    std::string hex;
    for (const std::byte byte : bytes) {
        hex += kDigits[std::to_integer<unsigned>(byte) / 16];
        hex += kDigits[std::to_integer<unsigned>(byte) % 16];
    }
    return hex;
}

std::string to_hex(std::string_view text) {
    return to_hex(std::as_bytes(std::span(text)));
}

std::string_view take_field(std::string_view& text, char separator) {
    const std::string_view field = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(field.size() + 1, text.size()));
    return field;
}

std::uint32_t parse_number(std::string_view hex) {
    const std::optional<std::uint32_t> value = number_in(hex);
    require(value.has_value());
    return *value;
}

std::vector<std::byte> parse_hex(std::string_view hex) {
    require(hex.size() % 2 == 0);
    std::vector<std::byte> bytes;
    for (; !hex.empty(); hex.remove_prefix(2)) {
        bytes.push_back(static_cast<std::byte>(parse_number(hex.substr(0, 2))));
    }
    return bytes;
}

std::vector<std::byte> parse_binary(std::string_view escaped) {
    std::vector<std::byte> bytes;
    for (std::size_t i = 0; i < escaped.size(); ++i) {
        char character = escaped[i];
        if (character == kEscape) {
            require(++i < escaped.size());
            character = static_cast<char>(escaped[i] ^ kEscapeBit);
        }
        bytes.push_back(static_cast<std::byte>(character));
    }
    return bytes;
}

}  // namespace npu::sim::gdb
