// SPDX-License-Identifier: MIT
#pragma once

#include <hw/commands.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace npu::sim {

// Decodes the source of a DECOMPRESS command. Any bytes are a valid one.
class Decompressor {
public:
    // `source` holds at least the code tables, and outlives this.
    explicit Decompressor(std::span<const std::byte> source);

    // Produces the next bytes. Every call but the last asks for a multiple of NPU_CODE_LANES.
    void decode(std::span<std::byte> to);

private:
    struct Symbol {
        std::byte value;
        std::uint8_t bits;
    };

    // By the next NPU_MAX_CODE_BITS bits of the stream.
    using Symbols = std::array<Symbol, 1 << NPU_MAX_CODE_BITS>;

    struct Stream {
        std::uint32_t peek() const;

        std::span<const std::byte> bytes;
        std::size_t bit = 0;
    };

    static Symbols symbols_of(const npu_code_table& table);

    std::array<Symbols, NPU_CODE_LANES> symbols_;
    std::array<Stream, NPU_CODE_LANES> streams_;
};

}  // namespace npu::sim
