// SPDX-License-Identifier: MIT
#include <cmath>
#include <functional>

#include "tests/device/engines/descriptors.hpp"

namespace npu::test {
namespace {

class Chain : public EngineTest {};
NPU_ENGINE_SUITE(Chain);

TEST_P(Chain, AStepTakesOperandsConstantsAndAnyEarlierResult) {
    rig.put(kA, I32{1, -20, 300});
    rig.put(kB, I32{4, 5, 6});
    // clamp((a + b) * (a + b) - a, -7, 1000)
    auto command = chain(1, 3, NPU_TYPE_I32,
                         {{NPU_FN_ADD, {0, 1}},
                          {NPU_FN_MUL, {step(0), step(0)}},
                          {NPU_FN_SUB, {step(1), 0}},
                          {NPU_FN_CLAMP, {step(2), constant(0), constant(11)}}});
    command.constant[0] = -7;
    command.constant[11] = 1000;
    EXPECT_EQ(output<I32>(command, 3), (I32{24, 245, 1000}));
}

TEST_P(Chain, ScalesRowsAndShiftsColumnsOfAnyWidth) {
    for (const std::uint32_t columns : {3, 48, 197, 1040}) {
        constexpr std::uint32_t kRows = 23;
        F32 x(kRows * columns), scales(kRows), shifts(columns), expected(x.size());
        for (std::size_t i = 0; i < x.size(); ++i) {
            x[i] = static_cast<float>(i % 1001) / 7;
            scales[i / columns] = static_cast<float>(i - i % columns) / 300;
            shifts[i % columns] = static_cast<float>(i % columns) / 11;
            expected[i] = x[i] * scales[i / columns] + shifts[i % columns];
        }
        rig.put(kA, x);
        rig.put(kB, scales);
        rig.put(kC, shifts);
        auto command =
            chain(kRows, columns, NPU_TYPE_F32, {{NPU_FN_MUL, {0, 1}}, {NPU_FN_ADD, {step(0), 5}}});
        command.operand[1].block = {kB, {0, 0, 4, 0}};
        command.operand[5] = operand(kC, NPU_TYPE_F32);
        EXPECT_EQ(output<F32>(command, x.size()), expected) << columns;
    }
}

TEST_P(Chain, ASumHasSixteenLanesWhoseHalvesAreAdded) {
    // One after another, every 1 would be lost beside 2^24. Only the one in its lane is, and then
    // the lane opposite brings two more.
    F32 row(33, 1);
    row[0] = 0x1p24F;
    rig.put(kA, row);
    auto command = chain(1, 33, NPU_TYPE_F32, {{NPU_FN_MOVE, {0}}});
    command.sums = 1;
    command.output.stride[3] = 0;
    EXPECT_EQ(output<F32>(command, 1), F32{0x1p24F + 30});
}

TEST_P(Chain, SumsEachRowOfAnyLength) {
    for (const std::uint32_t columns : {1, 17, 384, 1024, 2500, 3072}) {
        constexpr std::uint32_t kRows = 9;
        F32 x(kRows * columns), expected(kRows);
        for (std::size_t i = 0; i < x.size(); ++i) {
            x[i] = static_cast<float>(i % 37);
            expected[i / columns] += x[i] * x[i];
        }
        rig.put(kA, x);
        auto command = chain(kRows, columns, NPU_TYPE_F32, {{NPU_FN_MUL, {0, 0}}});
        command.sums = 1;
        command.output = {kOut, {0, 0, 4, 0}};
        EXPECT_EQ(output<F32>(command, kRows), expected) << columns;
    }
}

TEST(ChainRules, EachBrokenOneFaults) {
    using Command = npu_cmd_chain;
    const std::pair<std::function<void(Command&)>, npu_fault> cases[] = {
        {[](Command&) {}, NPU_FAULT_NONE},
        {[](Command& c) { c.operand[0].block = c.output; }, NPU_FAULT_NONE},
        {[](Command& c) { c.steps = 0; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.steps = 1; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.steps = NPU_CHAIN_STEPS + 1; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.step[0].value[1] = 2; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.step[1].value[0] = step(1); }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.step[1].value[1] = 1; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.step[0].function = NPU_FN_AND; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.compute_type = NPU_TYPE_I64; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.operand[2] = immediate(1); }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.sums = 1; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.reserved = 1; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.extent[0] = 1 << 24; }, NPU_FAULT_WORK_LIMIT},
        {[](Command& c) { c.operand[1].block.address = kSramBytes - 4; }, NPU_FAULT_SRAM},
        {[](Command& c) { c.operand[1].block.address = kOut + 4; }, NPU_FAULT_OVERLAP},
    };
    Rig rig;
    for (const auto& entry : cases) {
        Command command =
            chain(2, 10, NPU_TYPE_F32, {{NPU_FN_ADD, {0, 1}}, {NPU_FN_EXP, {step(0)}}});
        entry.first(command);
        EXPECT_EQ(rig.run(command).code, entry.second) << "case " << &entry - cases;
    }
}

TEST(ChainRules, ItTakesTheStepsOfAllItsFunctions) {
    Rig rig;
    rig.run(chain(10, 64, NPU_TYPE_F32, {{NPU_FN_ADD, {0, 1}}, {NPU_FN_EXP, {step(0)}}}));
    EXPECT_EQ(rig.job.counters.cycles, 8 + 16 + 10 * (1 + 12));
}

}  // namespace
}  // namespace npu::test
