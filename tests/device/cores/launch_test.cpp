// SPDX-License-Identifier: MIT
// The launch command. The comments beside the words are what the GNU assembler made them from.
#include <gtest/gtest.h>

#include <functional>

#include "tests/device/cores/launching.hpp"

namespace npu::test {
namespace {

using Words = std::vector<std::uint32_t>;

constexpr std::uint32_t kReturn = 0x00008067;  // ret

class Launch : public testing::Test {
protected:
    npu_cmd_launch of(const Words& code) { return launch_of(rig, std::as_bytes(std::span(code))); }

    Rig rig;
};

TEST_F(Launch, SharesItsItemsInOrderAndInWholeGranules) {
    npu_cmd_launch launch = of({0x00b52023,  // sw a1, 0(a0)
                                0x00c52223,  // sw a2, 4(a0)
                                kReturn});
    launch.argument[0] = {NPU_KERNEL_SRAM_BASE, 8, NPU_ARGUMENT_CORE};
    launch.argument[1] = {1000, 1, NPU_ARGUMENT_FIRST};
    launch.argument[2] = {0, 1, NPU_ARGUMENT_COUNT};
    const auto shares = [&](std::uint32_t items, std::uint32_t granule, std::uint32_t cores) {
        rig.put(0, Words(8));
        launch.items = items, launch.granule = granule, launch.cores = cores;
        EXPECT_EQ(rig.run(launch).code, NPU_FAULT_NONE);
        return rig.get<std::uint32_t>(0, 8);
    };
    EXPECT_EQ(shares(8, 1, 16), (Words{1000, 2, 1002, 2, 1004, 2, 1006, 2}));
    EXPECT_EQ(shares(75, 10, 16), (Words{1000, 20, 1020, 20, 1040, 20, 1060, 15}));
    EXPECT_EQ(shares(11, 10, 16), (Words{1000, 10, 1010, 1, 0, 0, 0, 0}));
    EXPECT_EQ(shares(9, 1, 3), (Words{1000, 3, 1003, 3, 1006, 3, 0, 0}));
}

TEST_F(Launch, PassesFloatsAndStackArgumentsAndCopiesTheVariables) {
    npu_cmd_launch launch = of({0x01152027,  // fsw fa7, 0(a0)
                                0x03c12283,  // lw t0, 60(sp)
                                0x00552223,  // sw t0, 4(a0)
                                0x04012283,  // lw t0, 64(sp)
                                0x00552423,  // sw t0, 8(a0)
                                kReturn, 333});
    launch.image.code_size = launch.image.rom_size = 24;
    launch.image.data -= 16;
    launch.image.data_size = 4;
    launch.argument[0] = {NPU_KERNEL_SRAM_BASE};
    launch.argument[15] = {111};
    launch.argument[31] = {222};
    ASSERT_EQ(rig.run(launch).code, NPU_FAULT_NONE);
    EXPECT_EQ(rig.get<std::uint32_t>(0, 3), (Words{111, 222, 333}));
}

TEST_F(Launch, FindsNothingOfAnEarlierOneInItsCore) {
    npu_cmd_launch launch = of({0xffc12283,  // lw t0, -4(sp)
                                0x00552023,  // sw t0, 0(a0)
                                0x00952223,  // sw s1, 4(a0)
                                0xfea12e23,  // sw a0, -4(sp)
                                0x00050493,  // mv s1, a0
                                kReturn});
    launch.argument[0] = {NPU_KERNEL_SRAM_BASE};
    ASSERT_EQ(rig.run(launch, launch).code, NPU_FAULT_NONE);
    EXPECT_EQ(rig.get<std::uint32_t>(0, 2), (Words{0, 0}));
}

TEST_F(Launch, ReachesOnlyTheSramThatItsJobDeclared) {
    npu_cmd_launch launch = of({0x00052283,  // lw t0, 0(a0)
                                kReturn});
    for (const std::uint32_t offset : {4092, 4096}) {
        launch.argument[0] = {NPU_KERNEL_SRAM_BASE + offset};
        rig.load(stream_of(launch));
        rig.job.sram_size = 4096;
        EXPECT_EQ(rig.finish().code, offset < 4096 ? NPU_FAULT_NONE : NPU_FAULT_KERNEL);
    }
    EXPECT_EQ(report_of(rig).cause, NPU_KERNEL_LOAD_ACCESS);
    EXPECT_EQ(report_of(rig).value, NPU_KERNEL_SRAM_BASE + 4096);
    EXPECT_EQ(report_of(rig).pc, NPU_KERNEL_ROM_BASE);
}

TEST_F(Launch, TakesItsImagesFetchAndThenItsSlowestCore) {
    npu_cmd_launch launch = of({0xfff50513,  // 1: addi a0, a0, -1
                                0xfe051ee3,  // bnez a0, 1b
                                kReturn});
    launch.items = 4;
    launch.argument[0] = {1000, 100, NPU_ARGUMENT_CORE};
    ASSERT_EQ(rig.run(launch).code, NPU_FAULT_NONE);
    // The issue, the latency and 12 bytes; 1,300 passes, whose last branch is not taken; the
    // return.
    EXPECT_EQ(rig.job.counters.cycles, 8 + 64 + 1 + (1300 * 3 - 1) + 2);
    EXPECT_EQ(rig.job.counters.bytes_read, 12);
}

TEST_F(Launch, EndsOnTimeThoughEveryTurnIsOneStepLong) {
    const Bytes stream = stream_of(of({0x00010537,  // lui a0, 16
                                       0xfff50513,  // 1: addi a0, a0, -1
                                       0xfe051ee3,  // bnez a0, 1b
                                       kReturn}));
    constexpr std::uint64_t kCycles = 8 + 64 + 1 + 1 + (65536 * 3 - 1) + 2;
    rig.load(stream);
    rig.job.cycle_budget = kCycles;
    for (int turn = 0; turn < 100 && !rig.job.finished(); ++turn) {
        rig.processor.resume(rig.job);
        rig.processor.step(rig.job, rig.memory);
    }
    EXPECT_TRUE(rig.job.finished());
    EXPECT_EQ(rig.job.counters.cycles, kCycles);
}

TEST_F(Launch, KeepsAsMuchTextAsItsReportHolds) {
    npu_cmd_launch launch = of({0x00000073,  // ecall
                                kReturn});
    rig.put<char>(0, {'0', '1', '2', '3', '4', '5', '6', '7', '8', '9'});
    launch.argument[0] = {NPU_KERNEL_SRAM_BASE};
    launch.argument[1] = {10};
    launch.argument[7] = {NPU_SERVICE_PRINT};
    ASSERT_EQ(rig.run(launch, launch, launch).code, NPU_FAULT_NONE);
    const auto* text = &rig.memory.data[kReportOffset + sizeof(npu_kernel_report)];
    EXPECT_STREQ(reinterpret_cast<const char*>(text), "0123456789012345");
    EXPECT_EQ(report_of(rig).text_size, 16);
    EXPECT_EQ(report_of(rig).text_lost, 14);
}

TEST_F(Launch, IsRefusedBeforeItRunsIfItBreaksARule) {
    using Change = std::function<void(npu_cmd_launch&)>;
    const std::pair<npu_fault, Change> cases[] = {
        {NPU_FAULT_DESCRIPTOR, [](auto& c) { c.items = 0; }},
        {NPU_FAULT_DESCRIPTOR, [](auto& c) { c.granule = 0; }},
        {NPU_FAULT_DESCRIPTOR, [](auto& c) { c.cores = 0; }},
        {NPU_FAULT_DESCRIPTOR, [](auto& c) { c.entry += 8; }},
        {NPU_FAULT_DESCRIPTOR, [](auto& c) { c.entry += 1; }},
        {NPU_FAULT_DESCRIPTOR, [](auto& c) { c.entry = c.image.rom = NPU_KERNEL_SRAM_BASE; }},
        {NPU_FAULT_DESCRIPTOR, [](auto& c) { c.image.rom_size = NPU_KERNEL_ROM_SIZE + 2; }},
        {NPU_FAULT_DESCRIPTOR, [](auto& c) { c.image.code_size += 2; }},
        {NPU_FAULT_DESCRIPTOR, [](auto& c) { c.image.data_size = 1; }},
        {NPU_FAULT_DESCRIPTOR, [](auto& c) { c.image.data = NPU_KERNEL_LOCAL_BASE + 48; }},
        {NPU_FAULT_DESCRIPTOR, [](auto& c) { c.region = NPU_REGION_SRAM; }},
        {NPU_FAULT_DESCRIPTOR, [](auto& c) { c.argument[9].kind = 3; }},
        {NPU_FAULT_DESCRIPTOR,
         [](auto& c) {
             c.operand[3] = {64, 0, 0, NPU_USE_NONE};
         }},
        {NPU_FAULT_DESCRIPTOR,
         [](auto& c) {
             c.operand[0] = {0, 64, 65, NPU_USE_INPUT};
         }},
        {NPU_FAULT_DESCRIPTOR,
         [](auto& c) {
             c.operand[0] = {0, 64, 8, NPU_USE_PRIVATE};
         }},
        {NPU_FAULT_REGION, [](auto& c) { c.report = 2; }},
        {NPU_FAULT_REGION, [](auto& c) { c.offset = kReportOffset - 4; }},
        {NPU_FAULT_SRAM,
         [](auto& c) {
             c.operand[0] = {kSramBytes - 4, 8, 0, NPU_USE_OUTPUT};
         }},
        {NPU_FAULT_OVERLAP,
         [](auto& c) {
             c.operand[0] = {0, 65, 0, NPU_USE_INPUT};
             c.operand[5] = {64, 8, 0, NPU_USE_SCRATCH};
         }},
    };
    for (int number = 0; const auto& [fault, change] : cases) {
        npu_cmd_launch launch = of({0x00a52023,  // sw a0, 0(a0)
                                    kReturn});
        launch.argument[0] = {NPU_KERNEL_SRAM_BASE};
        change(launch);
        EXPECT_EQ(rig.run(launch).code, fault) << "case " << number++;
        EXPECT_EQ(rig.get<std::uint32_t>(0, 1), Words{0});
    }
}

}  // namespace
}  // namespace npu::test
