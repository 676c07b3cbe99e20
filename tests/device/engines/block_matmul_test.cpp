// SPDX-License-Identifier: MIT
// BLOCK_MATMUL against arithmetic done here, on weights that are laid out as the manual says.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>

#include "device/sim/engines/spec.hpp"
#include "tests/device/engines/random_commands.hpp"

namespace npu::test {
namespace {

constexpr std::uint32_t kOutput = 512 << 10;

npu_cmd_block_matmul product(std::uint32_t m, std::uint32_t n, std::uint32_t k,
                             npu_block_format format, std::uint32_t panel_stride) {
    return {.header = header<npu_cmd_block_matmul>(NPU_OP_BLOCK_MATMUL),
            .m = m,
            .n = n,
            .k = k,
            .input_stride = 4 * k,
            .output = kOutput,
            .output_stride = 4 * n,
            .panel_stride = panel_stride,
            .format = format};
}

// Random weights whose products with small integers are exact in fp32.
class Weights {
public:
    Weights(npu_block_format format, unsigned panels, unsigned k)
        : real(16 * panels, std::vector<double>(k)), format_(format) {
        for (unsigned panel = 0; panel < panels; ++panel) {
            for (unsigned first = 0; first < k; first += format.group) {
                add_group(16 * panel, first);
            }
        }
    }

    std::vector<std::uint8_t> bytes;
    std::vector<std::vector<double>> real;  // [channel][k]

private:
    using Factors = std::array<std::array<double, 16>, 2>;  // scales and offsets

    void add_group(unsigned channel, unsigned first) {
        Factors shared{};
        for (unsigned which = 0; which <= format_.offsets; ++which) {
            for (double& factor : shared[which]) {
                factor = random_() % 2 == 0 ? 0.5 : -1;
                const std::uint16_t bits = sim::float_to_f16(static_cast<float>(factor));
                bytes.insert(bytes.end(), {std::uint8_t(bits), std::uint8_t(bits >> 8)});
            }
        }
        for (unsigned k = first; k < first + format_.group; k += 32) {
            std::vector<Factors> blocks(32 / format_.block, shared);
            for (Factors& block : blocks) {
                for (unsigned which = 0; format_.group == 256 && which <= format_.offsets;
                     ++which) {
                    for (double& factor : block[which]) {
                        const int multiplier = static_cast<int>(random_() % 5) - 2;
                        factor *= multiplier;
                        bytes.push_back(multiplier);
                    }
                }
            }
            add_codes(channel, k, blocks);
        }
    }

    void add_codes(unsigned channel, unsigned k, const std::vector<Factors>& blocks) {
        const std::size_t rows = bytes.size();
        bytes.resize(rows + 64 * format_.bits);
        for (unsigned c = 0; c < 16; ++c) {
            for (unsigned i = 0; i < 32; ++i) {
                const int code = static_cast<int>(random_() % (1U << format_.bits));
                const int zero = format_.offsets != 0 ? 0 : 1 << (format_.bits - 1);
                const Factors& block = blocks[i / format_.block];
                real[channel + c][k + i] = block[0][c] * (code - zero) + block[1][c];

                const auto row = [&](unsigned r) -> auto& {
                    return bytes[rows + 64 * r + 4 * c + i % 4];
                };
                const unsigned j = i / 4;
                if (format_.bits == 8) {
                    row(j) = code;
                    continue;
                }
                row(j % 4) |= (code & 15) << (4 * (j / 4));
                if (format_.bits == 5) {
                    row(4) |= (code >> 4) << j;
                } else if (format_.bits == 6) {
                    row(4 + j / 4) |= (code >> 4) << (2 * (j % 4));
                }
            }
        }
    }

    npu_block_format format_;
    std::mt19937 random_{1};
};

TEST(BlockMatmul, GivesExactProductsInEveryFormatFromPagedMemory) {
    constexpr unsigned kM = 11, kN = 37, kK = 512;
    // Each slice holds a 127, so its scale is 1.
    std::vector<float> input(kM * kK);
    for (unsigned i = 0; i < input.size(); ++i) {
        input[i] = i % 32 == i / 32 % 32 ? 127 : static_cast<float>(i * 7 % 23) - 11;
    }
    for (const npu_block_format format : block_formats()) {
        const Weights weights(format, 3, kK);
        std::vector<float> expected;
        for (unsigned i = 0; i < kM * kN; ++i) {
            const std::vector<double>& channel = weights.real[i % kN];
            expected.push_back(
                std::inner_product(channel.begin(), channel.end(), &input[i / kN * kK], 0.0));
        }
        for (const sim::EngineConfig& config : every_engine()) {
            Rig rig(config);
            rig.put(0, input);
            std::memcpy(&rig.memory.data[3], weights.bytes.data(), weights.bytes.size());
            auto command = product(kM, kN, kK, format, weights.bytes.size() / 3);
            command.weights = 3;
            ASSERT_EQ(rig.run(command).code, NPU_FAULT_NONE);
            ASSERT_EQ(rig.get<float>(kOutput, kM * kN), expected)
                << int{format.bits} << " bits, " << format.block << "/" << format.group;
            EXPECT_EQ(rig.job.counters.bytes_read, weights.bytes.size());
            EXPECT_EQ(rig.job.counters.macs, kM * kN * kK);
        }
    }
}

TEST(BlockMatmul, RoundsInputsToEvenAndPassesOnWhatIsNotFinite) {
    // One channel, with the scale 1 and every weight 1, which adds to an output of 1000.
    const auto sum_of = [](const sim::EngineConfig& config, std::vector<float> input) {
        Rig rig(config);
        rig.memory.data[1] = std::byte{0x3c};
        std::fill_n(&rig.memory.data[32], 512, std::byte{129});
        input.resize(32);
        rig.put(0, input);
        rig.put<float>(kOutput, {1000});
        auto command = product(1, 1, 32, {8, 0, 32, 32}, 0);
        command.accumulate = 1;
        EXPECT_EQ(rig.run(command).code, NPU_FAULT_NONE);
        return rig.get<float>(kOutput, 1)[0];
    };
    for (const sim::EngineConfig& config : every_engine()) {
        EXPECT_EQ(sum_of(config, {254, 1, 3, 5.2F}), 1000 + 2 * (127 + 0 + 2 + 3));
        EXPECT_EQ(sum_of(config, {}), 1000);
        EXPECT_EQ(sum_of(config, {1e-40F}), 1000);
        EXPECT_TRUE(std::isnan(sum_of(config, {1, NAN})));
        EXPECT_TRUE(std::isnan(sum_of(config, {1, HUGE_VALF})));
    }
}

TEST(BlockMatmul, FaultsOnEachBrokenRule) {
    using Command = npu_cmd_block_matmul;
    const std::pair<std::function<void(Command&)>, npu_fault> cases[] = {
        {[](Command&) {}, NPU_FAULT_NONE},
        {[](Command& c) { c.m = 0; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.n = 0; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.k = 0; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.k = 48; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.accumulate = 2; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.format.bits = 7; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.format.offsets = 2; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.format.block = 16; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.format.group = 0; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.format.reserved = 1; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.input = 2; }, NPU_FAULT_DESCRIPTOR},
        {[](Command& c) { c.k = NPU_MAX_STREAM_DEPTH + 32; }, NPU_FAULT_WORK_LIMIT},
        {[](Command& c) { c.m = NPU_MAX_STREAM_INPUTS / 64 + 1; }, NPU_FAULT_WORK_LIMIT},
        {[](Command& c) { c.n = 1 << 20; }, NPU_FAULT_WORK_LIMIT},
        {[](Command& c) { c.n = UINT32_MAX; }, NPU_FAULT_WORK_LIMIT},
        {[](Command& c) { c.input = kSramBytes - 256; }, NPU_FAULT_SRAM},
        {[](Command& c) { c.output_stride = 76; }, NPU_FAULT_OVERLAP},
        {[](Command& c) { c.input = kOutput; }, NPU_FAULT_OVERLAP},
        {[](Command& c) { c.region = NPU_REGION_SRAM, c.weights = kOutput; }, NPU_FAULT_OVERLAP},
        {[](Command& c) { c.region = 1; }, NPU_FAULT_REGION},
        {[](Command& c) { c.weights = kDataBytes - 2 * 576 + 1; }, NPU_FAULT_REGION},
    };
    Rig rig;
    for (const auto& entry : cases) {
        Command command = product(2, 20, 64, {4, 0, 32, 32}, 576);
        entry.first(command);
        EXPECT_EQ(rig.run(command).code, entry.second) << "case " << &entry - cases;
    }
    rig.memory.regions[0].size = 2 * kDataBytes;
    EXPECT_EQ(rig.run(product(2, 20, 64, {4, 0, 32, 32}, kDataBytes)).code, NPU_FAULT_UNMAPPED);
}

TEST(BlockMatmul, TakesAsLongAsItsWeightsOrItsProductsAndHoldsTheDmaEngine) {
    // Four panels of 8 * 544 bytes come at 16 bytes a cycle, and 1,024 multipliers use them.
    // Before that, 64 lanes take two steps for each input.
    Rig rig;
    const auto one_row = product(1, 64, 256, {8, 0, 32, 32}, 4352);
    rig.run(one_row);
    EXPECT_EQ(rig.job.counters.cycles, 8 + 16 + 8 + 64 + 1088);
    rig.run(product(128, 64, 256, {8, 0, 32, 32}, 4352));
    EXPECT_EQ(rig.job.counters.cycles, 8 + 16 + 1024 + 2048);

    const npu_cmd_fill unrelated{.header = header<npu_cmd_fill>(NPU_OP_FILL),
                                 .extent = {1, 1, 1, 1},
                                 .run = 640,
                                 .destination = {.region = NPU_REGION_SRAM, .offset = 4096}};
    rig.run(one_row, unrelated);
    EXPECT_EQ(rig.job.counters.cycles, 8 + 16 + 8 + 64 + 1088 + 10);
}

}  // namespace
}  // namespace npu::test
