// SPDX-License-Identifier: MIT
// LOOKUP.
#include <algorithm>
#include <array>

#include "device/sim/engines/simd/blocks.hpp"
#include "device/sim/engines/simd/engines.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {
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

Bytes entries_at(const ByteTable& table, Bytes index) {
    constexpr auto kBytes = kOf<std::uint8_t>;
    if constexpr (kIsAvx512) {
        const auto within = hn::IndicesFromVec(kBytes, hn::And(index, all<std::uint8_t>(127)));
        const auto half = [&](std::size_t first) {
            return hn::TwoTablesLookupLanes(kBytes, load(kBytes, &table[first]),
                                            load(kBytes, &table[first + 64]), within);
        };
        return hn::IfThenElse(hn::Gt(index, all<std::uint8_t>(127)), half(128), half(0));
    }
    const Bytes column = hn::And(index, all<std::uint8_t>(15));
    Bytes row = hn::Sub(index, column);
    Bytes found = hn::Zero(kBytes);
    for (std::size_t first = 0; first < table.size(); first += 16) {
        const Bytes entries =
            hn::LoadDup128(kBytes, reinterpret_cast<const std::uint8_t*>(&table[first]));
        found = hn::Or(found, hn::IfThenElseZero(hn::Eq(row, hn::Zero(kBytes)),
                                                 hn::TableLookupBytes(entries, column)));
        row = hn::Sub(row, all<std::uint8_t>(16));
    }
    return found;
}

void look_up_bytes(const ByteTable& table, const std::byte* from, std::size_t count,
                   std::byte* to) {
    std::size_t done = 0;
    for (; done + kVectorBytes <= count; done += kVectorBytes) {
        store(to + done, entries_at(table, load(kOf<std::uint8_t>, from + done)));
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

    workers.split(count_of(extents), (bytes ? 8 : 2) * kTaskElements,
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

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
