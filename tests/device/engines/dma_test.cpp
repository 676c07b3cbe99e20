// SPDX-License-Identifier: MIT
#include <algorithm>
#include <random>

#include "tests/device/engines/descriptors.hpp"
#include "umd/compiler/codegen/weight_compression.hpp"

namespace npu::test {
namespace {

class Dma : public EngineTest {
protected:
    template <typename Vector>
    Vector from_memory(std::uint64_t offset, std::uint32_t count) {
        const std::uint32_t bytes = count * sizeof(typename Vector::value_type);
        return output<Vector>(copy(in_memory(offset), in_sram(kOut), bytes), count);
    }

    Bytes expand(const Bytes& compressed, std::size_t size) {
        std::ranges::copy(compressed, rig.memory.data.begin());
        return output<Bytes>(decompress(compressed.size(), size), size);
    }
};
NPU_ENGINE_SUITE(Dma);

Bytes noise(std::size_t size) {
    std::mt19937 random(1);
    Bytes bytes(size);
    std::ranges::generate(bytes, [&] { return static_cast<std::byte>(random()); });
    return bytes;
}

TEST_P(Dma, CopiesAcrossPagesInBothDirections) {
    const Bytes data = noise(100'003);
    rig.put(kA + 1, data);
    ASSERT_EQ(rig.run(copy(in_sram(kA + 1), in_memory(4095), data.size())).code, NPU_FAULT_NONE);
    EXPECT_EQ(rig.job.counters.bytes_written, data.size());
    EXPECT_TRUE(std::equal(data.begin(), data.end(), rig.memory.data.begin() + 4095));
    EXPECT_EQ(rig.memory.data[4094], std::byte{0});
    EXPECT_EQ(rig.memory.data[4095 + data.size()], std::byte{0});

    EXPECT_EQ(from_memory<Bytes>(4095, data.size()), data);
    EXPECT_EQ(rig.job.counters.bytes_read, data.size());
}

TEST_P(Dma, StridesTransposeReverseAndBroadcast) {
    rig.put(kA, I16{1, 2, 3, 4, 5, 6});
    npu_cmd_copy command = copy(in_sram(kA), in_sram(kOut), 2);
    command.extent[2] = 3;
    command.extent[3] = 2;
    command.destination.stride[2] = 4;
    command.destination.stride[3] = 2;

    command.source = {NPU_REGION_SRAM, 0, kA, {0, 0, 2, 6}};
    EXPECT_EQ(output<I16>(command, 6), (I16{1, 4, 2, 5, 3, 6}));
    command.source = {NPU_REGION_SRAM, 0, kA + 8, {0, 0, -4, 2}};
    EXPECT_EQ(output<I16>(command, 6), (I16{5, 6, 3, 4, 1, 2}));
    command.source = {NPU_REGION_SRAM, 0, kA, {0, 0, 2, 0}};
    EXPECT_EQ(output<I16>(command, 6), (I16{1, 1, 2, 2, 3, 3}));
}

TEST_P(Dma, ShortRunsMoveWhereverPagesEnd) {
    const Bytes data = noise(60'000);
    for (const std::uint32_t run : {1, 2, 3, 4, 8, 21}) {
        std::ranges::copy(data, rig.memory.data.begin());
        npu_cmd_copy command = copy({0, 0, 0, {0, 23}}, {NPU_REGION_SRAM, 0, kOut, {0, run}}, run);
        command.extent[1] = 2500;
        Bytes picked;
        Bytes spread(data.size());
        for (std::size_t i = 0; i < 2500 * run; ++i) {
            const std::size_t at = i / run * 23 + i % run;
            picked.push_back(spread[at] = data[at]);
        }
        EXPECT_EQ(output<Bytes>(command, picked.size()), picked);

        std::swap(command.source, command.destination);
        ASSERT_EQ(rig.run(fill(in_memory(0), data.size()), command).code, NPU_FAULT_NONE);
        EXPECT_EQ(from_memory<Bytes>(0, data.size()), spread);
    }
}

TEST_P(Dma, TransposesBetweenMemoryAndRowsFarApartInSram) {
    constexpr std::uint32_t kRows = 37;
    constexpr std::uint32_t kColumns = 1301;
    const Bytes data = noise(kRows * kColumns);
    std::ranges::copy(data, rig.memory.data.begin());
    npu_cmd_copy command =
        copy({0, 0, 0, {1, kRows}}, {NPU_REGION_SRAM, 0, kOut, {kColumns, 1}}, 1);
    command.extent[0] = kRows;
    command.extent[1] = kColumns;
    Bytes transposed(data.size());
    for (std::size_t i = 0; i < data.size(); ++i) {
        transposed[i] = data[i % kColumns * kRows + i / kColumns];
    }
    EXPECT_EQ(output<Bytes>(command, data.size()), transposed);

    std::swap(command.source, command.destination);
    ASSERT_EQ(rig.run(fill(in_memory(0), data.size()), command).code, NPU_FAULT_NONE);
    EXPECT_EQ(from_memory<Bytes>(0, data.size()), data);
}

TEST_P(Dma, MemoryOperandsAreRelativeToTheirRegion) {
    rig.memory.regions.push_back({PagedMemory::kData + 1000, 8});
    rig.memory.data[1003] = std::byte{42};
    EXPECT_EQ(output<U8>(copy({.region = 1, .offset = 3}, in_sram(kOut), 1), 1), U8{42});
}

TEST_P(Dma, FillRestartsItsPatternInEachRun) {
    npu_cmd_fill command = fill(in_sram(kOut), 3, 0x0807060504030201);
    command.extent[0] = 2;
    command.destination.stride[0] = 4;
    EXPECT_EQ(output<U8>(command, 8), (U8{1, 2, 3, 0, 1, 2, 3, 0}));
}

TEST_P(Dma, FillKeepsItsPatternInStepAcrossPages) {
    ASSERT_EQ(rig.run(fill(in_memory(4093), 9000, 0x0706050403020100)).code, NPU_FAULT_NONE);
    U8 expected(9001);
    for (std::size_t i = 0; i < 9000; ++i) {
        expected[i] = i % 8;
    }
    EXPECT_EQ(from_memory<U8>(4093, 9001), expected);
}

TEST_P(Dma, GatherReadsIndexedRows) {
    rig.put(kC, I16{10, 11, 20, 21, 30, 31});
    rig.put(kB, I64{2, 0, 2});
    ASSERT_EQ(rig.run(copy(in_sram(kC), in_memory(4090), 12)).code, NPU_FAULT_NONE);
    for (const npu_dma_operand& table : {in_sram(kC), in_memory(4090)}) {
        npu_cmd_indexed command = indexed(NPU_OP_GATHER, table, 3, 4, 3);
        command.data.offset = kOut;
        command.index_type = NPU_TYPE_I64;
        command.indices.stride[3] = 8;
        rig.put(kOut, I16(6));
        EXPECT_EQ(output<I16>(command, 6), (I16{30, 31, 10, 11, 30, 31}));
    }
}

TEST_P(Dma, ScatterLetsTheLaterOfEqualIndicesWin) {
    rig.put(kA, I16{7, 8, 9});
    rig.put(kB, I32{2, 0, 2});
    EXPECT_EQ(output<I16>(indexed(NPU_OP_SCATTER, in_sram(kOut), 3, 2, 3), 3), (I16{8, 0, 9}));
}

TEST_P(Dma, ScatterAddsEvenToAnElementThatStraddlesPages) {
    rig.put(kA, F32{1.5F, 2, 4});
    rig.put(kB, I32{0, 1, 0});
    npu_cmd_indexed command = indexed(NPU_OP_SCATTER, in_memory(4094), 2, 4, 3);
    command.add_type = NPU_TYPE_F32;
    ASSERT_EQ(rig.run(command).code, NPU_FAULT_NONE);
    EXPECT_EQ(from_memory<F32>(4094, 2), (F32{5.5F, 2}));
}

TEST_P(Dma, ScatterAddWrapsIntegers) {
    rig.put(kA, U8{200, 100});
    npu_cmd_indexed command = indexed(NPU_OP_SCATTER, in_sram(kOut), 1, 1, 2);
    command.add_type = NPU_TYPE_U8;
    EXPECT_EQ(output<U8>(command, 1), U8{44});
}

TEST_P(Dma, AnIndexOutOfRangeFaultsBeforeAnyRowMoves) {
    rig.put(kA, U8{7, 8});
    for (const std::int32_t index : {3, -1}) {
        rig.put(kB, I32{2, index});
        const sim::Fault fault = rig.run(indexed(NPU_OP_SCATTER, in_sram(kOut), 3, 1, 2));
        EXPECT_EQ(fault.code, NPU_FAULT_INDEX);
        EXPECT_EQ(fault.address, static_cast<std::uint64_t>(index));
        EXPECT_EQ(rig.get<std::uint8_t>(kOut, 3), U8(3));
    }
}

TEST_P(Dma, APageFaultFailsTheCommandAndLeavesNothingQueued) {
    rig.memory.regions[0].size += 100;
    rig.memory.data.back() = std::byte{1};
    const sim::Fault fault = rig.run(copy(in_memory(kDataBytes - 1), in_sram(kA), 2));
    EXPECT_EQ(fault.code, NPU_FAULT_UNMAPPED);
    EXPECT_EQ(fault.address, PagedMemory::kData + kDataBytes);

    rig.put(kA, U8{9});
    EXPECT_EQ(from_memory<U8>(0, 1), U8{0});
    EXPECT_EQ(rig.get<std::uint8_t>(kA, 1), U8{9});
}

// The example of RFC 1951, section 3.2.2: A to H have the codes 010, 011, 100, 101, 110, 00, 1110
// and 1111.
TEST_P(Dma, DecompressReadsCanonicalCodes) {
    npu_code_table tables[NPU_CODE_LANES] = {{2, {0x33, 0x33, 0x23, 0x44}}, {1, {0x00, 0x11}}};
    Bytes compressed = stream_of(tables);
    for (const int byte : {0b1111'010'0, 0b0'1110'000, 0b0110'0000}) {
        compressed.push_back(static_cast<std::byte>(byte));
    }
    EXPECT_EQ(expand(compressed, 14),
              stream_of(std::array<std::uint8_t, 14>{7, 2, 0, 0, 0, 3, 0, 0, 5, 3, 0, 0, 6, 2}));
}

TEST_P(Dma, DecompressUndoesTheEncoder) {
    // Counts that double from one value to the next would need codes longer than the limit.
    Bytes skewed;
    for (int value = 0; value < 15; ++value) {
        skewed.insert(skewed.end(), 4 << value, static_cast<std::byte>(value));
    }
    for (const Bytes& data : {noise(1), noise(7), noise(70'001), Bytes(5000), skewed}) {
        EXPECT_EQ(expand(umd::compress_weights(data), data.size()), data) << data.size();
    }
}

TEST_P(Dma, CompressedWeightsComeCloseToTheirEntropy) {
    // The number of heads in 64 tosses has an entropy of 4.05 bits.
    std::mt19937_64 random(1);
    Bytes weights(100'000);
    std::ranges::generate(weights,
                          [&] { return static_cast<std::byte>(std::popcount(random()) - 32); });
    const Bytes compressed = umd::compress_weights(weights);
    EXPECT_LT(compressed.size(), weights.size() * 4.2 / 8);
    EXPECT_EQ(expand(compressed, weights.size()), weights);
    EXPECT_EQ(rig.job.counters.bytes_read, compressed.size());
}

}  // namespace
}  // namespace npu::test
