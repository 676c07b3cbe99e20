// SPDX-License-Identifier: MIT
#include <cmath>
#include <cstring>
#include <functional>

#include <hw/command_cost.h>
#include "tests/device/engines/descriptors.hpp"

namespace npu::test {
namespace {

constexpr std::uint32_t kPanel = NPU_PANEL_CHANNELS;

// max(product + bias + what lies at kD, 0), with packed weights at the start of memory.
npu_cmd_fused residual(std::uint32_t m, std::uint32_t n, std::uint32_t k) {
    npu_cmd_fused command{.header = header<npu_cmd_fused>(NPU_OP_FUSED)};
    npu_cmd_matmul product = matmul(m, n, k, NPU_TYPE_F32);
    product.mac.weights = {.type = NPU_TYPE_F32, .layout = NPU_WEIGHTS_PACKED};
    product.mac.bias = kC;
    std::memcpy(&command.product, &product, sizeof product);
    command.chain =
        chain(m, n, NPU_TYPE_F32, {{NPU_FN_ADD, {0, 1}}, {NPU_FN_MAX, {step(0), constant(0)}}});
    command.chain.operand[0].block.address = kOut;
    command.chain.operand[1].block.address = kD;
    return command;
}

F32 numbers(std::size_t count, std::size_t seed) {
    F32 values(count);
    for (std::size_t i = 0; i < count; ++i) {
        values[i] = static_cast<float>((i * 7919 + seed) % 2003) / 1000 - 1;
    }
    return values;
}

TEST(Fused, StreamsItsWeightsAndAddsAResidual) {
    for (const auto [m, n, k] : {std::array{1U, 200U, 300U}, {7U, 41U, 33U}, {150U, 200U, 190U}}) {
        const F32 input = numbers(m * k, 1), bias = numbers(n, 2), other = numbers(m * n, 3);
        const F32 weights = numbers(npu_divide_up(n, kPanel) * kPanel * k, 4);
        F32 expected(m * n);
        for (std::size_t at = 0; at < expected.size(); ++at) {
            const std::size_t channel = at % n;
            float sum = 0;
            for (std::size_t i = 0; i < k; ++i) {
                sum =
                    std::fma(input[at / n * k + i],
                             weights[(channel / kPanel * k + i) * kPanel + channel % kPanel], sum);
            }
            expected[at] = std::max(sum + bias[channel] + other[at], 0.0F);
        }
        for (const sim::EngineConfig& config : every_engine()) {
            Rig rig(config);
            rig.put(kA, input);
            rig.put(kC, bias);
            rig.put(kD, other);
            auto command = residual(m, n, k);
            command.weights = kDataBytes - 4 * weights.size() - 1;
            std::memcpy(&rig.memory.data[command.weights], weights.data(), 4 * weights.size());
            ASSERT_EQ(rig.run(command).code, NPU_FAULT_NONE);
            ASSERT_EQ(rig.get<float>(kOut, m * n), expected);
            EXPECT_EQ(rig.job.counters.bytes_read, 4 * weights.size());
            command.weights += 2;
            EXPECT_EQ(rig.run(command).code, NPU_FAULT_REGION);
        }
    }
}

TEST(Fused, FaultsOnEachBrokenRule) {
    using Command = npu_cmd_fused;
    const std::pair<std::function<void(Command&)>, npu_fault> cases[] = {
        {[](Command&) {}, NPU_FAULT_NONE},
        {[](Command& c) { c.chain = {}; }, NPU_FAULT_NONE},
        {[](Command& c) { c.region = NPU_REGION_SRAM; }, NPU_FAULT_NONE},
        {[](Command& c) { c.region = NPU_REGION_SRAM, c.weights = 64; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.reserved = 1; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.product.matmul.header.opcode = NPU_OP_POOL; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.product.matmul.header.length = 144; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.product.matmul.mac.weights.address = 64; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.product.matmul.mac.weights.type = NPU_TYPE_I8; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.product.matmul.weights_batch_stride = 64; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.chain.steps = 0; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.chain.header.opcode = NPU_OP_ELEMENTWISE; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.chain.extent[3] = 19; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.chain.output.address = kB; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.chain.result.type = NPU_TYPE_F16; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.chain.operand[1].block.address = kOut + 4; }, NPU_FAULT_OVERLAP},
        {[](Command& c) { c.product.matmul.k = 2049; }, NPU_FAULT_WORK_LIMIT},
        {[](Command& c) { c.region = 1; }, NPU_FAULT_REGION},
    };
    Rig rig;
    for (const auto& entry : cases) {
        Command command = residual(2, 20, 64);
        entry.first(command);
        EXPECT_EQ(rig.run(command).code, entry.second) << "case " << &entry - cases;
    }
}

TEST(Fused, TakesAsLongAsTheSlowestOfItsThreeParts) {
    // 1,024 multipliers take four passes, 64 lanes three steps, and 16 bytes come in a cycle.
    Rig rig;
    rig.run(residual(256, 16, 64));
    EXPECT_EQ(rig.job.counters.cycles, 8 + 16 + 1024);
    rig.run(residual(256, 16, 1));
    EXPECT_EQ(rig.job.counters.cycles, 8 + 16 + 192);
    rig.run(residual(1, 16, 64));
    EXPECT_EQ(rig.job.counters.cycles, 8 + 16 + 64 + 256);
}

}  // namespace
}  // namespace npu::test
