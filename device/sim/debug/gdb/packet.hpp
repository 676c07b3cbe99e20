// SPDX-License-Identifier: MIT
// The syntax of gdb's remote protocol.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace npu::sim::gdb {

// Of what is between a packet's $ and its #, in either direction.
inline constexpr std::size_t kMaxPacket = 0x4000;

// With its $, its checksum and its escapes.
std::string frame(std::string_view payload);

// Finds the packets in a stream of bytes.
class Deframer {
public:
    enum class Found {
        Nothing,
        Packet,
        BadChecksum,
        Interrupt,
        Nonsense,  // the peer is no gdb
    };

    Found take(char byte);
    // After Found::Packet, until the next byte. Escapes are still in it.
    const std::string& payload() const { return payload_; }

private:
    enum class Place { Outside, Payload, Checksum };

    Place place_ = Place::Outside;
    std::string payload_;
    std::string checksum_;
};

std::string to_hex(std::span<const std::byte> bytes);
std::string to_hex(std::string_view text);

// The functions below throw this, and the packet is then answered with an error.
struct Refused {};

inline void require(bool condition) {
    if (!condition) {
        throw Refused{};
    }
}

// Takes what is before the first `separator` off `text`, and drops the separator. Without one it
// takes all.
std::string_view take_field(std::string_view& text, char separator);

std::uint32_t parse_number(std::string_view hex);
std::vector<std::byte> parse_hex(std::string_view hex);
std::vector<std::byte> parse_binary(std::string_view escaped);

}  // namespace npu::sim::gdb
