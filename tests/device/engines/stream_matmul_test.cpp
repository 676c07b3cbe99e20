// SPDX-License-Identifier: MIT
// STREAM_MATMUL against arithmetic done here.
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <map>
#include <random>

#include "tests/device/engines/descriptors.hpp"

namespace npu::test {
namespace {

npu_cmd_stream_matmul streamed(std::uint32_t m, std::uint32_t n, std::uint32_t k) {
    npu_cmd_stream_matmul command{.header = header<npu_cmd_stream_matmul>(NPU_OP_STREAM_MATMUL),
                                  .m = m,
                                  .n = n,
                                  .k = k,
                                  .input = kA,
                                  .input_stride = 4 * k,
                                  .output = kOut,
                                  .output_stride = 4 * n,
                                  .mac = mac(NPU_TYPE_F32, NPU_WEIGHTS_NK, k)};
    command.mac.weights.address = 0;
    return command;
}

std::vector<float> random_floats(std::size_t count) {
    std::mt19937 random(count);
    std::vector<float> values(count);
    for (float& value : values) {
        value = std::normal_distribution<float>()(random);
    }
    return values;
}

TEST(StreamMatmul, SumsInOrderWithWeightsFromPagedMemory) {
    constexpr std::size_t kM = 6, kN = 37, kK = 301;
    const std::vector<float> input = random_floats(kM * kK);
    for (const std::size_t pitch : {kK, kK + 3, std::size_t{0}}) {
        const std::vector<float> weights = random_floats((kN - 1) * pitch + kK);
        std::vector<float> expected(kM * kN);
        for (std::size_t i = 0; i < kM * kN * kK; ++i) {
            const std::size_t k = i % kK, n = i / kK % kN, m = i / kK / kN;
            float& sum = expected[m * kN + n];
            sum = std::fma(input[m * kK + k], weights[n * pitch + k], sum);
        }
        for (const sim::EngineConfig& config : every_engine()) {
            Rig rig(config);
            rig.put(kA, input);
            auto command = streamed(kM, kN, kK);
            command.mac.weights.stride = 4 * pitch;
            // They end one byte before memory does, so some straddle a page.
            command.weights = kDataBytes - 4 * weights.size() - 1;
            std::memcpy(&rig.memory.data[command.weights], weights.data(), 4 * weights.size());
            ASSERT_EQ(rig.run(command).code, NPU_FAULT_NONE);
            ASSERT_EQ(rig.get<float>(kOut, kM * kN), expected) << "pitch " << pitch;
            EXPECT_EQ(rig.job.counters.bytes_read, 4 * kN * kK);
            EXPECT_EQ(rig.job.counters.macs, kM * kN * kK);
        }
    }
}

TEST(StreamMatmul, FaultsOnEachBrokenRule) {
    using Command = npu_cmd_stream_matmul;
    const std::pair<std::function<void(Command&)>, npu_fault> cases[] = {
        {[](Command&) {}, NPU_FAULT_NONE},
        {[](Command& c) { c.m = 0; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.n = 0; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.k = 0; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.mac.weights.address = 4; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.mac.weights.layout = NPU_WEIGHTS_KN; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.mac.weights.type = NPU_TYPE_I8; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.mac.input_type = NPU_TYPE_I8; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.mac.accumulator_type = NPU_TYPE_I32; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.input += 2; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.k = NPU_MAX_STREAM_DEPTH + 1; }, NPU_FAULT_WORK_LIMIT},
        {[](Command& c) { c.m = NPU_MAX_STREAM_INPUTS / 64 + 1; }, NPU_FAULT_WORK_LIMIT},
        {[](Command& c) { c.n = NPU_MAX_DMA_BYTES / 256 + 1; }, NPU_FAULT_WORK_LIMIT},
        {[](Command& c) { c.input = kSramBytes - 256; }, NPU_FAULT_SRAM},
        {[](Command& c) { c.mac.bias = kSramBytes - 76; }, NPU_FAULT_SRAM},
        {[](Command& c) { c.output_stride = 76; }, NPU_FAULT_OVERLAP},
        {[](Command& c) { c.input = kOut; }, NPU_FAULT_OVERLAP},
        {[](Command& c) { c.region = NPU_REGION_SRAM, c.weights = kOut; }, NPU_FAULT_OVERLAP},
        {[](Command& c) { c.region = NPU_REGION_SRAM, c.weights = 1ULL << 32; }, NPU_FAULT_SRAM},
        {[](Command& c) { c.region = 1; }, NPU_FAULT_REGION},
        {[](Command& c) { c.weights = kDataBytes - 20 * 256 + 1; }, NPU_FAULT_REGION},
    };
    Rig rig;
    for (const auto& entry : cases) {
        Command command = streamed(2, 20, 64);
        entry.first(command);
        EXPECT_EQ(rig.run(command).code, entry.second) << "case " << &entry - cases;
    }
    Command beyond = streamed(2, 20, 64);
    beyond.weights = kDataBytes - 256;
    rig.memory.regions[0].size = 2 * kDataBytes;
    EXPECT_EQ(rig.run(beyond).code, NPU_FAULT_UNMAPPED);
}

TEST(StreamMatmul, MakesProgressWhileItMapsManyTinyRows) {
    struct Watcher : sim::JobMemory {
        std::span<std::byte> map(sim::DeviceAddress address, std::size_t size,
                                 sim::Access access) override {
            ++maps_at_progress[rig.processor.progress()];
            return rig.memory.map(address, size, access);
        }
        Rig rig{tuned(1)};
        std::map<std::uint32_t, unsigned> maps_at_progress;
    } watcher;
    constexpr unsigned kN = 90'000;
    auto command = streamed(1, kN, 1);
    command.mac.weights.stride = 0;
    watcher.rig.load(stream_of(command));
    ASSERT_TRUE(watcher.rig.processor.step(watcher.rig.job, watcher));
    for (const auto& [progress, maps] : watcher.maps_at_progress) {
        EXPECT_LT(maps, kN / 4);
    }
}

TEST(StreamMatmul, TakesAsLongAsItsWeightsOrItsProducts) {
    // 16 KiB come at 16 bytes a cycle, and 1,024 multipliers take four passes over each weight.
    Rig rig;
    rig.run(streamed(1, 64, 64));
    EXPECT_EQ(rig.job.counters.cycles, 8 + 16 + 64 + 1024);
    rig.run(streamed(128, 64, 64));
    EXPECT_EQ(rig.job.counters.cycles, 8 + 16 + 2048);
}

}  // namespace
}  // namespace npu::test
