// SPDX-License-Identifier: MIT
#include <gtest/gtest.h>

#include <functional>

#include "tests/device/engines/descriptors.hpp"

namespace npu::test {
namespace {

npu_cmd_branch branch(std::uint32_t target, std::uint32_t value, ElementType type,
                      std::uint32_t limit) {
    return {header<npu_cmd_branch>(NPU_OP_BRANCH), target, value, limit, type};
}

TEST(Branch, SkipsCommandsWhenABoolIsFalse) {
    for (const std::uint8_t condition : {0, 1, 200}) {
        Rig rig;
        rig.put(kA, U8{condition});
        constexpr std::uint32_t kEnd = sizeof(npu_cmd_branch) + sizeof(npu_cmd_fill);
        ASSERT_EQ(rig.run(branch(kEnd, kA, NPU_TYPE_BOOL, 1), fill(in_sram(kOut), 1, 7)).code,
                  NPU_FAULT_NONE);
        EXPECT_EQ(rig.get<std::uint8_t>(kOut, 1)[0], condition != 0 ? 7 : 0);
    }
}

TEST(Branch, RepeatsCommandsUntilACounterReachesItsLimit) {
    Rig rig;
    npu_cmd_elementwise count = elementwise(NPU_FN_ADD, 1, 1, NPU_TYPE_I32);
    count.operand[1] = immediate(1);
    count.output = row(kA, NPU_TYPE_I32);
    ASSERT_EQ(
        rig.run(count, copy(in_sram(kA), in_memory(0), 4), branch(0, kA, NPU_TYPE_U32, 300)).code,
        NPU_FAULT_NONE);
    EXPECT_EQ(rig.get<std::int32_t>(kA, 1), I32{300});
    EXPECT_EQ(rig.job.counters.bytes_written, 4 * 300);
}

TEST(Branch, EachPassOfAnEndlessLoopIsAStepThatCostsCycles) {
    Rig rig;
    rig.load(stream_of(branch(0, NPU_SRAM_NONE, NPU_TYPE_NONE, 1)));
    for (int pass = 0; pass < 100; ++pass) {
        const std::uint64_t before = rig.job.counters.cycles;
        ASSERT_TRUE(rig.processor.step(rig.job, rig.memory));
        ASSERT_EQ(rig.job.position, 0);
        ASSERT_GT(rig.job.counters.cycles, before);
    }
}

TEST(Branch, FaultsOnEachBrokenRule) {
    const std::pair<std::function<void(npu_cmd_branch&)>, npu_fault> cases[] = {
        {[](npu_cmd_branch&) {}, NPU_FAULT_NONE},
        {[](npu_cmd_branch& c) { c.target += 8; }, NPU_FAULT_DESCRIPTOR},
        {[](npu_cmd_branch& c) { c.target = 4; }, NPU_FAULT_OPCODE},
        {[](npu_cmd_branch& c) { c.type = NPU_TYPE_F32; }, NPU_FAULT_DESCRIPTOR},
        {[](npu_cmd_branch& c) { c.reserved[2] = 1; }, NPU_FAULT_DESCRIPTOR},
        {[](npu_cmd_branch& c) { c.value += 2; }, NPU_FAULT_DESCRIPTOR},
        {[](npu_cmd_branch& c) { c.value = kSramBytes; }, NPU_FAULT_SRAM},
    };
    Rig rig;
    for (const auto& entry : cases) {
        npu_cmd_branch command = branch(sizeof command, kA, NPU_TYPE_U32, 1);
        entry.first(command);
        EXPECT_EQ(rig.run(command).code, entry.second) << "case " << &entry - cases;
    }
}

}  // namespace
}  // namespace npu::test
