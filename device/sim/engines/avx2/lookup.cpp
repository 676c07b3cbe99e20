// SPDX-License-Identifier: MIT
// LOOKUP.
#include <algorithm>
#include <array>

#include "device/sim/engines/avx2/avx2.hpp"
#include "device/sim/engines/avx2/blocks.hpp"

NPU_AVX2_BEGIN
namespace npu::sim::avx2 {
namespace {

// The output for each bit pattern of the input.
using ByteTable = std::array<std::byte, 256>;

std::size_t index_of(const npu_cmd_lookup& command, std::int64_t input) {
    return std::clamp<std::int64_t>(input - command.first, 0, command.entries - 1);
}

ByteTable byte_table(const npu_cmd_lookup& command, Sram sram) {
    ByteTable table;
    for (std::size_t i = 0; i < table.size(); ++i) {
        const std::int64_t input =
            read_integer(reinterpret_cast<const std::byte*>(&i), command.input_type);
        table[i] = *sram.at(command.table + index_of(command, input));
    }
    return table;
}

void look_up_bytes(const ByteTable& table, const std::byte* from, std::size_t count,
                   std::byte* to) {
    std::size_t done = 0;
    for (; done + kVectorBytes <= count; done += kVectorBytes) {
        __m256i index = load256(from + done);
        __m256i found = _mm256_setzero_si256();
        for (std::size_t part = 0; part < table.size(); part += 16) {
            // The shuffle gives 0 where the top bit is set, which is where the index is past 15.
            const __m256i entries = _mm256_broadcastsi128_si256(load128(&table[part]));
            const __m256i selector = _mm256_adds_epu8(index, _mm256_set1_epi8(0x70));
            found = _mm256_or_si256(found, _mm256_shuffle_epi8(entries, selector));
            index = _mm256_sub_epi8(index, _mm256_set1_epi8(16));
        }
        store256(to + done, found);
    }
    for (; done < count; ++done) {
        to[done] = table[static_cast<std::size_t>(from[done])];
    }
}

template <typename Entry>
void look_up(npu_cmd_lookup command, Sram sram, const std::byte* from, std::size_t count,
             std::byte* to) {
    const std::size_t size = size_of(command.input_type);
    for (std::size_t i = 0; i < count; ++i) {
        const std::int64_t input = read_integer(from + i * size, command.input_type);
        write(to + i * sizeof(Entry), sram.entry<Entry>(command.table, index_of(command, input)));
    }
}

}  // namespace

bool run(const npu_cmd_lookup& command, Sram sram, Workers& workers) {
    const Extents extents = std::to_array(command.extent);
    const Block input(sram, command.input, extents, command.input_type);
    const Block output(sram, command.output, extents, command.output_type);
    const std::uint32_t size = size_of(command.output_type);
    const bool bytes = size == 1 && size_of(command.input_type) == 1;
    const ByteTable table = bytes ? byte_table(command, sram) : ByteTable{};
    const auto wider = size == 1   ? look_up<std::uint8_t>
                       : size == 2 ? look_up<std::uint16_t>
                       : size == 4 ? look_up<std::uint32_t>
                                   : look_up<std::uint64_t>;

    workers.split(count_of(extents), 2 * kTaskElements,
                  [&](std::uint32_t begin, std::uint32_t end) {
                      ChunkBytes input_buffer;
                      ChunkBytes output_buffer;
                      for (; begin < end; begin += kChunk) {
                          const Chunk chunk{begin, std::min(end - begin, kChunk)};
                          const std::byte* from = input.read(chunk, input_buffer);
                          std::byte* to = output.reserve(chunk, output_buffer);
                          bytes ? look_up_bytes(table, from, chunk.count, to)
                                : wider(command, sram, from, chunk.count, to);
                          output.commit(chunk, to);
                      }
                  });
    return true;
}

}  // namespace npu::sim::avx2
NPU_AVX2_END
