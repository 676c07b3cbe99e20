// SPDX-License-Identifier: MIT
// The rig has 1,024 multipliers, 64 vector lanes and 16 bytes of memory a cycle.
#include <algorithm>

#include "tests/device/engines/descriptors.hpp"
#include "tests/device/engines/random_commands.hpp"

namespace npu::test {
namespace {

constexpr std::uint64_t kIssue = 8;
constexpr std::uint64_t kLatency = 64;
constexpr std::uint64_t kPipeline = 16;

class CycleModel : public testing::Test {
protected:
    template <typename... Descriptors>
    std::uint64_t cycles(const Descriptors&... commands) {
        EXPECT_EQ(rig.run(commands...).code, NPU_FAULT_NONE);
        return rig.job.counters.cycles;
    }

    // The cycles for which a command holds its engine.
    template <typename Descriptor>
    std::uint64_t cost(const Descriptor& command) {
        return cycles(command) - kIssue;
    }

    Rig rig{tuned(1)};
    const npu_cmd_matmul product = matmul(64, 64, 256, NPU_TYPE_I8);
    const std::uint64_t product_cycles = kPipeline + 64 * 64 * 256 / 1024;
    const std::uint64_t transfer_cycles = kLatency + 1600 / 16;
};

TEST_F(CycleModel, TransfersAreBoundByTheBusOrByTheirRuns) {
    EXPECT_EQ(cost(copy(in_memory(0), in_sram(kA), 1601)), kLatency + 101);
    EXPECT_EQ(cost(copy(in_sram(kB), in_sram(kA), 1601)), 26);
    EXPECT_EQ(cost(fill(in_memory(0), 1600)), kLatency + 100);
    EXPECT_EQ(cost(indexed(NPU_OP_GATHER, in_memory(0), 1, 2, 500)), kLatency + 500);
    EXPECT_EQ(cost(decompress(1600, 3200)), kLatency + 100);
    EXPECT_EQ(cost(decompress(1600, 64'000)), kLatency + 1000);

    npu_cmd_indexed accumulate = indexed(NPU_OP_SCATTER, in_memory(0), 1, 160, 10);
    accumulate.add_type = NPU_TYPE_I32;
    EXPECT_EQ(cost(accumulate), kLatency + 200);
    EXPECT_EQ(rig.job.counters.bytes_read, 1600);
    EXPECT_EQ(rig.job.counters.bytes_written, 1600);
}

TEST_F(CycleModel, TheMacArrayTakesWholePanelsAndAPassForEachByte) {
    EXPECT_EQ(cost(matmul(64, 16, 64, NPU_TYPE_I8)), kPipeline + 64);
    EXPECT_EQ(cost(matmul(64, 17, 64, NPU_TYPE_I8)), kPipeline + 128);
    EXPECT_EQ(rig.job.counters.macs, 64 * 17 * 64);
    EXPECT_EQ(cost(matmul(64, 16, 64, NPU_TYPE_F16)), kPipeline + 128);
    EXPECT_EQ(cost(matmul(64, 16, 64, NPU_TYPE_F32)), kPipeline + 256);
    EXPECT_EQ(cost(conv(NPU_OP_CONV, {8, 8, 4}, {8, 8, 16}, window(3), NPU_TYPE_U8)),
              kPipeline + 36);
    // Nine cycles of multiplying, but 1,024 outputs drain through 64 lanes.
    EXPECT_EQ(cost(conv(NPU_OP_DEPTHWISE, {8, 8, 16}, {8, 8, 16}, window(3), NPU_TYPE_U8)),
              kPipeline + 16);
    EXPECT_EQ(rig.job.counters.macs, 1024 * 9);
}

TEST_F(CycleModel, VectorCommandsTakeAStepALane) {
    EXPECT_EQ(cost(elementwise(NPU_FN_ADD, 2, 641, NPU_TYPE_F32)), kPipeline + 11);
    EXPECT_EQ(cost(elementwise(NPU_FN_EXP, 1, 640, NPU_TYPE_F32)), kPipeline + 120);
    EXPECT_EQ(cost(elementwise(NPU_FN_DIV, 2, 640, NPU_TYPE_F32)), kPipeline + 40);
    EXPECT_EQ(cost(lookup(640, NPU_TYPE_U8, NPU_TYPE_U8, 256, 0)), kPipeline + 10);
    EXPECT_EQ(cost(reduce(NPU_REDUCE_SUM, 10, 64, NPU_TYPE_I32)), kPipeline + 10);
    EXPECT_EQ(cost(pool(NPU_POOL_MAX, {4, 4, 16}, {2, 2, 16}, window(3), NPU_TYPE_U8)),
              kPipeline + 9);
    EXPECT_EQ(cost(resize(NPU_RESIZE_NEAREST, {1, 1, 1}, {8, 8, 1}, NPU_TYPE_U8)), kPipeline + 1);
    EXPECT_EQ(cost(resize(NPU_RESIZE_FLOAT, {1, 1, 1}, {8, 8, 1}, NPU_TYPE_U8)), kPipeline + 4);
}

TEST_F(CycleModel, IndependentEnginesOverlap) {
    npu_cmd_elementwise apart = elementwise(NPU_FN_NEG, 1, 640, NPU_TYPE_I32);
    apart.output.address = kD;
    EXPECT_EQ(cycles(product, copy(in_memory(0), in_sram(kC), 1600), apart),
              kIssue + product_cycles);
    EXPECT_EQ(cycles(product, copy(in_sram(kA), in_memory(0), 1600)), kIssue + product_cycles);
}

TEST_F(CycleModel, EachHazardMakesACommandWait) {
    const std::uint64_t serial = kIssue + product_cycles + transfer_cycles;
    EXPECT_EQ(cycles(copy(in_memory(0), in_sram(kB), 1600), product), serial);  // read after write
    EXPECT_EQ(cycles(product, copy(in_memory(0), in_sram(kB), 1600)), serial);  // write after read
    EXPECT_EQ(cycles(product, copy(in_memory(0), in_sram(kOut), 1600)),
              serial);  // write after write
    EXPECT_EQ(cycles(product, copy(in_memory(0), in_sram(kB - 1599), 1600)), serial);
    EXPECT_EQ(cycles(product, copy(in_memory(0), in_sram(kB - 1600), 1600)),
              kIssue + product_cycles);
}

TEST_F(CycleModel, AnEngineRunsItsQueueInOrder) {
    EXPECT_EQ(cycles(product, copy(in_sram(kOut), in_memory(0), 1600),
                     copy(in_memory(2000), in_sram(kC), 1600)),
              kIssue + product_cycles + 2 * transfer_cycles);
}

TEST_F(CycleModel, DoubleBufferingHidesAllButTheFirstTransfer) {
    npu_cmd_matmul second = product;
    second.mac.weights.address = kC;
    const npu_cmd_copy load_first = copy(in_memory(0), in_sram(kB), 1600);
    const npu_cmd_copy load_second = copy(in_memory(0), in_sram(kC), 1600);
    EXPECT_EQ(cycles(load_first, product, load_second, second, load_first, product),
              kIssue + transfer_cycles + 3 * product_cycles);
}

TEST_F(CycleModel, OnlySixteenCommandsAreInFlight) {
    Bytes stream = stream_of(product);
    const auto with_a_nop_more = [&] {
        const Bytes more = stream_of(nop());
        stream.insert(stream.end(), more.begin(), more.end());
        EXPECT_EQ(rig.run_stream(stream).code, NPU_FAULT_NONE);
        return rig.job.counters.cycles;
    };
    for (int nops = 1; nops < 16; ++nops) {
        EXPECT_EQ(with_a_nop_more(), kIssue + product_cycles);
    }
    EXPECT_EQ(with_a_nop_more(), kIssue + product_cycles + kIssue);
}

TEST_F(CycleModel, CostsFollowTheConfiguration) {
    Rig other({.sram_bytes = kSramBytes,
               .macs_per_cycle = 256,
               .clock_hz = 500'000'000,
               .bandwidth_bytes_per_second = 1'000'000'000,
               .threads = 1,
               .simd = sim::Isa::Avx512});
    other.run(copy(in_memory(0), in_sram(kB), 1600), product);
    EXPECT_EQ(other.job.counters.cycles, kIssue + kLatency + 800 + kPipeline + 4096);
}

TEST_F(CycleModel, AJobMovedToAnotherDeviceMidwayCountsTheSame) {
    const npu_cmd_copy store = copy(in_sram(kOut), in_memory(0), 1600);
    rig.load(stream_of(product, store));
    ASSERT_TRUE(rig.processor.step(rig.job, rig.memory));
    Rig other;
    other.load(rig.memory.stream);
    other.job = rig.job;
    ASSERT_EQ(other.finish().code, NPU_FAULT_NONE);
    EXPECT_EQ(other.job.counters.cycles, kIssue + product_cycles + transfer_cycles);
}

TEST_F(CycleModel, RandomStreamsNeverBeatTheRoofline) {
    for (std::uint64_t seed = 0; seed < 50; ++seed) {
        Bytes stream;
        for (const npu_opcode opcode : {NPU_OP_COPY, NPU_OP_CONV, NPU_OP_FILL, NPU_OP_MATMUL,
                                        NPU_OP_COPY, NPU_OP_DEPTHWISE}) {
            const Bytes command =
                random_command(opcode, seed * 1000 + stream.size(), rig.processor.sram());
            stream.insert(stream.end(), command.begin(), command.end());
        }
        ASSERT_EQ(rig.run_stream(stream).code, NPU_FAULT_NONE);
        const sim::Counters& counters = rig.job.counters;
        EXPECT_GE(counters.cycles * 1024, counters.macs);
        EXPECT_GE(counters.cycles * 16, counters.bytes_read + counters.bytes_written);
    }
}

}  // namespace
}  // namespace npu::test
