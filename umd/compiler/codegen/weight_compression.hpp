// SPDX-License-Identifier: MIT
// The encoder for NPU_OP_DECOMPRESS.
#pragma once

#include <hw/commands.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <set>
#include <span>
#include <utility>
#include <vector>

namespace npu::umd {
namespace huffman {

using ByteCounts = std::array<std::uint64_t, 256>;
using CodeLengths = std::array<unsigned, 256>;

inline CodeLengths optimal_lengths(const ByteCounts& counts) {
    // Nodes 0 to 255 are the leaves, so a parent of 0 stands for none.
    std::vector<std::size_t> parent(counts.size());
    std::set<std::pair<std::uint64_t, std::size_t>> roots;
    for (std::size_t value = 0; value < counts.size(); ++value) {
        if (counts[value] != 0) {
            roots.emplace(counts[value], value);
        }
    }
    while (roots.size() > 1) {
        const auto a = roots.extract(roots.begin()).value();
        const auto b = roots.extract(roots.begin()).value();
        parent[a.second] = parent[b.second] = parent.size();
        roots.emplace(a.first + b.first, parent.size());
        parent.push_back(0);
    }
    CodeLengths lengths{};
    for (std::size_t value = 0; value < counts.size(); ++value) {
        for (std::size_t node = value; parent[node] != 0; node = parent[node]) {
            ++lengths[value];
        }
        lengths[value] = std::max(lengths[value], counts[value] != 0 ? 1U : 0U);
    }
    return lengths;
}

// Raises the rarest values' counts until no code is too long for the decoder.
inline CodeLengths limited_lengths(ByteCounts counts) {
    for (std::uint64_t floor = 2;; floor *= 2) {
        const CodeLengths lengths = optimal_lengths(counts);
        if (std::ranges::max(lengths) <= NPU_MAX_CODE_BITS) {
            return lengths;
        }
        for (std::uint64_t& count : counts) {
            count = count == 0 ? 0 : std::max(count, floor);
        }
    }
}

inline std::array<std::uint32_t, 256> canonical_codes(const CodeLengths& lengths) {
    std::array<std::uint32_t, 256> codes{};
    std::uint32_t next = 0;
    for (unsigned length = 1; length <= NPU_MAX_CODE_BITS; ++length, next *= 2) {
        for (std::size_t value = 0; value < lengths.size(); ++value) {
            if (lengths[value] == length) {
                codes[value] = next++;
            }
        }
    }
    return codes;
}

// Appends the stream of one lane, and returns its entry in the header.
inline npu_code_table encode_lane(std::span<const std::byte> data, std::size_t lane,
                                  std::vector<std::byte>& out) {
    ByteCounts counts{};
    for (std::size_t i = lane; i < data.size(); i += NPU_CODE_LANES) {
        ++counts[static_cast<std::size_t>(data[i])];
    }
    const CodeLengths lengths = limited_lengths(counts);
    const auto codes = canonical_codes(lengths);

    const std::size_t start = out.size();
    std::uint32_t pending = 0;
    unsigned pending_bits = 0;
    for (std::size_t i = lane; i < data.size(); i += NPU_CODE_LANES) {
        const auto value = static_cast<std::size_t>(data[i]);
        pending = pending << lengths[value] | codes[value];
        for (pending_bits += lengths[value]; pending_bits >= 8; pending_bits -= 8) {
            out.push_back(static_cast<std::byte>(pending >> (pending_bits - 8)));
        }
    }
    if (pending_bits != 0) {
        out.push_back(static_cast<std::byte>(pending << (8 - pending_bits)));
    }

    npu_code_table table{.stream_bytes = static_cast<std::uint32_t>(out.size() - start)};
    for (std::size_t value = 0; value < lengths.size(); ++value) {
        table.lengths[value / 2] |= lengths[value] << (value % 2 * 4);
    }
    return table;
}

}  // namespace huffman

// What one DECOMPRESS command turns back into `data`. It can be larger than the data.
inline std::vector<std::byte> compress_weights(std::span<const std::byte> data) {
    std::vector<std::byte> out(NPU_CODE_LANES * sizeof(npu_code_table));
    for (std::size_t lane = 0; lane < NPU_CODE_LANES; ++lane) {
        const npu_code_table table = huffman::encode_lane(data, lane, out);
        std::memcpy(out.data() + lane * sizeof table, &table, sizeof table);
    }
    return out;
}

}  // namespace npu::umd
