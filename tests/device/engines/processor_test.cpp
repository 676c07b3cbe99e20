// SPDX-License-Identifier: MIT
// How the command processor walks a stream, and what it tells the rest of the device.
#include <algorithm>
#include <cfenv>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <thread>

#include "tests/device/engines/descriptors.hpp"

namespace npu::test {
namespace {

// The most work that one command may do, on the scalar engines: seconds on any host.
npu_cmd_matmul long_command() {
    npu_cmd_matmul command = matmul(256, 256, 4096, NPU_TYPE_I8);
    command.input.row_stride = command.mac.weights.stride = 0;
    return command;
}

sim::EngineConfig scalar_threads(unsigned threads) {
    sim::EngineConfig config = kScalar;
    config.threads = threads;
    return config;
}

TEST(Processor, CommandsTakeEffectInOrder) {
    Rig rig;
    ASSERT_EQ(rig.run(fill(in_sram(kA), 4, 7), elementwise(NPU_FN_NEG, 1, 1, NPU_TYPE_I32),
                      copy(in_sram(kOut), in_memory(0), 4), copy(in_memory(0), in_sram(kB), 4))
                  .code,
              NPU_FAULT_NONE);
    EXPECT_EQ(rig.get<std::int32_t>(kB, 1), I32{-7});
}

TEST(Processor, AFaultLeavesThePositionAndTagOfTheCulpritAndTheNextJobWorks) {
    Rig rig;
    npu_cmd_fill bad = fill(in_sram(kSramBytes - 1), 2, 0xffff);
    bad.header.tag = 77;
    EXPECT_EQ(rig.run(nop(1), bad, fill(in_sram(0), 1, 0xff)).code, NPU_FAULT_SRAM);
    EXPECT_EQ(rig.job.position, sizeof(npu_cmd_header));
    EXPECT_EQ(rig.job.tag, 77);
    EXPECT_EQ(rig.get<std::byte>(0, kSramBytes), Bytes(kSramBytes));
    EXPECT_EQ(rig.run(nop()).code, NPU_FAULT_NONE);
}

TEST(Processor, AnUnknownOpcodeFaults) {
    Rig rig;
    for (const std::uint16_t opcode : {0x00, 0x15, 0x0101, 0xffff}) {
        const sim::Fault fault = rig.run(npu_cmd_header{opcode, 8, 0});
        EXPECT_EQ(fault.code, NPU_FAULT_OPCODE);
        EXPECT_EQ(fault.address, opcode);
    }
}

TEST(Processor, ALengthMustBeTheDescriptorsAndFitTheStream) {
    Rig rig;
    for (const int length : {0, 87, 89}) {
        npu_cmd_fill command = fill(in_sram(0), 1);
        command.header.length = length;
        EXPECT_EQ(rig.run(command, nop()).code, NPU_FAULT_DESCRIPTOR);
    }
    for (const std::uint32_t size : {7, 87}) {
        rig.load(stream_of(fill(in_sram(0), 1)));
        rig.job.stream_size = size;
        EXPECT_EQ(rig.finish().code, NPU_FAULT_DESCRIPTOR);
    }
}

TEST(Processor, ADescriptorMayStraddlePagesButNotLeaveThem) {
    Rig rig;
    Bytes stream(PagedMemory::kPage - 3);
    const Bytes command = stream_of(fill(in_sram(0), 1, 9));
    stream.insert(stream.end(), command.begin(), command.end());
    rig.load(stream);
    rig.job.position = PagedMemory::kPage - 3;
    rig.job.stream_size += 8;
    const sim::Fault fault = rig.finish();
    EXPECT_EQ(rig.get<std::uint8_t>(0, 1), U8{9});
    EXPECT_EQ(fault.code, NPU_FAULT_UNMAPPED);
    EXPECT_EQ(fault.address, PagedMemory::kStream + stream.size());
}

TEST(Processor, ACommandThatWouldPassTheBudgetHasNoEffect) {
    Rig rig;
    const Bytes stream = stream_of(fill(in_sram(0), 128, 1));  // 8 cycles to issue, and 2 to run
    rig.load(stream);
    rig.job.cycle_budget = 9;
    const sim::Fault fault = rig.finish();
    EXPECT_EQ(fault.code, NPU_FAULT_BUDGET);
    EXPECT_EQ(fault.address, 10);
    EXPECT_EQ(rig.get<std::uint8_t>(0, 1), U8{0});
    rig.job.cycle_budget = 10;
    EXPECT_EQ(rig.finish().code, NPU_FAULT_NONE);
}

TEST(Processor, TheTraceHasALineForEachCommand) {
    std::vector<std::string> lines;
    Rig rig(kScalar, {.trace = [&](std::string_view line) { lines.emplace_back(line); }});
    rig.run(nop(5), copy(in_memory(16), in_sram(256), 32));
    EXPECT_EQ(lines, (std::vector<std::string>{
                         "0x0000 tag 5 cycles 8-8 NOP",
                         "0x0008 tag 0 cycles 16-82 COPY 1x1x1x1 runs of 32, r0+0x10 -> 0x100"}));
}

TEST(Processor, ALongCommandShowsProgressAndCanBeAbandoned) {
    for (const unsigned threads : {1, 4}) {
        std::vector<std::uint32_t> progress;
        const std::thread::id device = std::this_thread::get_id();
        Rig rig(scalar_threads(threads), {.poll = [&] {
                    EXPECT_EQ(std::this_thread::get_id(), device);
                    progress.push_back(rig.processor.progress());
                    return progress.size() < 2;
                }});
        rig.load(stream_of(long_command()));
        EXPECT_FALSE(rig.processor.step(rig.job, rig.memory));
        ASSERT_EQ(progress.size(), 2);
        EXPECT_LT(progress[0], progress[1]);
        EXPECT_EQ(rig.job.position, 0);

        rig.put(kA, I32{4});
        EXPECT_EQ(rig.run(elementwise(NPU_FN_NEG, 1, 1, NPU_TYPE_I32)).code, NPU_FAULT_NONE);
        EXPECT_EQ(rig.get<std::int32_t>(kOut, 1), I32{-4});
    }
}

TEST(Processor, ALongTransferCanBeAbandoned) {
    Rig rig(kScalar, {.poll = [] { return false; }});
    npu_cmd_indexed command = indexed(NPU_OP_SCATTER, in_memory(0), 1, 1, NPU_MAX_DMA_BYTES);
    command.data.stride[3] = command.indices.stride[3] = 0;
    rig.load(stream_of(command));
    EXPECT_FALSE(rig.processor.step(rig.job, rig.memory));
}

TEST(Processor, AnExceptionFromPollReachesTheCaller) {
    Rig rig(scalar_threads(4), {.poll = []() -> bool { throw std::runtime_error("reset"); }});
    EXPECT_THROW(rig.run(long_command()), std::runtime_error);
}

TEST(Processor, TheCallersRoundingModeNeitherMattersNorChanges) {
    std::fesetround(FE_UPWARD);
    Rig rig(tuned(4));
    rig.put(kA, F32(30'000, 1));
    npu_cmd_elementwise command = elementwise(NPU_FN_ADD, 2, 30'000, NPU_TYPE_F32);
    command.operand[1] = immediate(bits(0x1p-30F));
    rig.run(command);
    EXPECT_EQ(std::fegetround(), FE_UPWARD);
    std::fesetround(FE_TONEAREST);
    EXPECT_EQ(rig.get<float>(kOut, 30'000), F32(30'000, 1));
}

int sleeping_workers() {
    int count = 0;
    for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
        std::string id, name, state;
        std::ifstream(task.path() / "stat") >> id >> name >> state;
        count += name == "(npu-worker)" && state == "S";
    }
    return count;
}

TEST(Processor, IdleWorkersSleepEvenIfNobodyTellsThemToRest) {
    Rig rig(tuned(4));
    rig.load(stream_of(matmul(200, 200, 200, NPU_TYPE_I8)));
    ASSERT_TRUE(rig.processor.step(rig.job, rig.memory));
    for (int tries = 0; tries < 6000 && sleeping_workers() != 3; ++tries) {
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    EXPECT_EQ(sleeping_workers(), 3);
}

}  // namespace
}  // namespace npu::test
