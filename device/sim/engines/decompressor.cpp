// SPDX-License-Identifier: MIT
#include "device/sim/engines/decompressor.hpp"

#include <algorithm>

#include "device/sim/engines/spec.hpp"

namespace npu::sim {

Decompressor::Decompressor(std::span<const std::byte> source) {
    std::span rest = source.subspan(NPU_CODE_LANES * sizeof(npu_code_table));
    for (std::size_t lane = 0; lane < NPU_CODE_LANES; ++lane) {
        const auto table = read<npu_code_table>(&source[lane * sizeof(npu_code_table)]);
        symbols_[lane] = symbols_of(table);
        streams_[lane].bytes = rest.first(std::min<std::size_t>(table.stream_bytes, rest.size()));
        rest = rest.subspan(streams_[lane].bytes.size());
    }
}

Decompressor::Symbols Decompressor::symbols_of(const npu_code_table& table) {
    Symbols symbols;
    std::span<Symbol> unassigned = symbols;
    for (std::uint8_t bits = 1; bits <= NPU_MAX_CODE_BITS; ++bits) {
        for (unsigned value = 0; value < 256 && !unassigned.empty(); ++value) {
            if (((table.lengths[value / 2] >> (value % 2 * 4)) & 0xf) == bits) {
                const std::size_t patterns = symbols.size() >> bits;
                std::ranges::fill(unassigned.first(patterns),
                                  Symbol{static_cast<std::byte>(value), bits});
                unassigned = unassigned.subspan(patterns);
            }
        }
    }
    std::ranges::fill(unassigned, Symbol{std::byte{0}, NPU_MAX_CODE_BITS});
    return symbols;
}

inline std::uint32_t Decompressor::Stream::peek() const {
    const std::size_t first = bit / 8;
    std::uint32_t word = 0;
    if (first + sizeof word <= bytes.size()) [[likely]] {
        word = __builtin_bswap32(read<std::uint32_t>(&bytes[first]));
    } else {
        for (std::size_t i = first; i < first + sizeof word; ++i) {
            word = word << 8 | (i < bytes.size() ? static_cast<std::uint32_t>(bytes[i]) : 0);
        }
    }
    return word << (bit % 8) >> (32 - NPU_MAX_CODE_BITS);
}

void Decompressor::decode(std::span<std::byte> to) {
    auto streams = streams_;  // a copy, which the stores below cannot alias
    for (std::size_t i = 0; i < to.size(); ++i) {
        Stream& stream = streams[i % NPU_CODE_LANES];
        const Symbol symbol = symbols_[i % NPU_CODE_LANES][stream.peek()];
        to[i] = symbol.value;
        stream.bit += symbol.bits;
    }
    streams_ = streams;
}

}  // namespace npu::sim
