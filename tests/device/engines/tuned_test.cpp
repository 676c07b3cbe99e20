// SPDX-License-Identifier: MIT
// The tuned engines and the threads against the scalar specification.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <list>
#include <random>
#include <string>
#include <vector>

#include "tests/device/engines/descriptors.hpp"
#include "tests/device/engines/random_commands.hpp"

namespace npu::test {
namespace {

testing::AssertionResult same(std::span<const std::byte> expected, std::span<const std::byte> got) {
    if (std::memcmp(expected.data(), got.data(), expected.size()) == 0) {
        return testing::AssertionSuccess();
    }
    const auto [want, have] = std::ranges::mismatch(expected, got);
    return testing::AssertionFailure()
           << "byte " << want - expected.begin() << " is " << int(*have) << ", not " << int(*want);
}

const char* name_of(sim::Isa isa) {
    return isa == sim::Isa::Avx512 ? "Avx512" : isa == sim::Isa::Narrow ? "Narrow" : "Scalar";
}

// Runs commands on the scalar engines, and on those of each instruction set that the host has with
// several numbers of threads.
class Tuned : public testing::Test {
protected:
    Tuned() {
        for (const sim::Isa isa : {sim::Isa::Narrow, sim::Isa::Avx512}) {
            for (const unsigned threads : {1, 2, 4}) {
                sim::EngineConfig config = tuned(threads);
                config.simd = isa;
                if (isa == sim::Isa::Narrow || isa <= sim::host_isa()) {
                    others.emplace_back(config);
                    names.push_back(name_of(isa) + std::string(", threads ") +
                                    std::to_string(threads));
                }
            }
        }
    }

    // From the scalar rig's SRAM.
    void expect_agreement(const Bytes& stream) {
        for (Rig& other : others) {
            std::memcpy(other.processor.sram().data(), scalar.processor.sram().data(), kSramBytes);
        }
        ASSERT_EQ(scalar.run_stream(stream).code, NPU_FAULT_NONE) << trace;
        auto name = names.begin();
        for (Rig& other : others) {
            SCOPED_TRACE(*name++);
            ASSERT_EQ(other.run_stream(stream).code, NPU_FAULT_NONE) << trace;
            ASSERT_TRUE(same(scalar.processor.sram(), other.processor.sram())) << trace;
            ASSERT_TRUE(same(scalar.memory.data, other.memory.data)) << trace;
            ASSERT_EQ(scalar.job.counters.cycles, other.job.counters.cycles) << trace;
        }
    }

    std::string trace;
    Rig scalar{kScalar, {.trace = [this](std::string_view line) { trace = line; }}};
    std::list<Rig> others;
    std::vector<std::string> names;
};

class TunedFor : public Tuned, public testing::WithParamInterface<sim::Isa> {};

// The other tests quietly leave out a set that the host lacks. This one says so.
TEST_P(TunedFor, IsAmongThoseCompared) {
    if (GetParam() > sim::host_isa()) {
        GTEST_SKIP() << "this CPU cannot run the " << name_of(GetParam()) << " engines";
    }
    EXPECT_EQ(std::ranges::count(names, name_of(GetParam()) + std::string(", threads 1")), 1);
}

INSTANTIATE_TEST_SUITE_P(Isa, TunedFor, testing::Values(sim::Isa::Narrow, sim::Isa::Avx512),
                         [](const auto& test) { return name_of(test.param); });

// Random commands are too small for the operands to be cut into many blocks.
TEST_F(Tuned, EqualsScalarOnLayersOfManyBlocks) {
    std::mt19937 random(1);
    std::ranges::generate(scalar.processor.sram(),
                          [&] { return static_cast<std::byte>(random()); });
    const auto overlapping = [](npu_cmd_matmul command) {
        command.input.row_stride = command.mac.weights.stride = 3;
        return stream_of(command);
    };
    expect_agreement(overlapping(matmul(100, 90, 2000, NPU_TYPE_U8)));
    expect_agreement(overlapping(matmul(90, 100, 2000, NPU_TYPE_U8)));
    expect_agreement(overlapping(matmul(200, 210, 20, NPU_TYPE_I8)));
    expect_agreement(overlapping(matmul(2, 3, 200'000, NPU_TYPE_I8)));
    expect_agreement(stream_of(
        conv(NPU_OP_DEPTHWISE, {9, 300, 20}, {9, 300, 20}, window(3, 1, 1), NPU_TYPE_U8)));
    expect_agreement(stream_of(
        conv(NPU_OP_DEPTHWISE, {40, 40, 70}, {20, 20, 70}, window(5, 2, 2), NPU_TYPE_I8)));
    expect_agreement(
        stream_of(conv(NPU_OP_DEPTHWISE, {2, 2, 1}, {2, 2, 1}, window(3, 65535, 1), NPU_TYPE_I8)));
}

// These take Winograd's transforms, which work on tiles of 2x2 outputs.
TEST_F(Tuned, EqualsScalarOnDenseThreeByThreeLayers) {
    std::mt19937 random(5);
    std::ranges::generate(scalar.processor.sram(),
                          [&] { return static_cast<std::byte>(random()); });
    for (const ElementType type : {NPU_TYPE_U8, NPU_TYPE_I8}) {
        for (const auto [height, width, in, out] :
             {std::array{7U, 7U, 64U, 40U}, {4U, 83U, 18U, 16U}, {21U, 10U, 34U, 33U}}) {
            for (const std::uint32_t pad : {0, 1, 2}) {
                auto command =
                    conv(NPU_OP_CONV, {height + 2 - 2 * pad + 1, width + 3 - 2 * pad, in},
                         {height, width, out}, window(3, 1, pad), type);
                command.mac.input_zero_point = 100;
                command.mac.weights.zero_point = 7;
                command.mac.bias = kC;
                expect_agreement(stream_of(command));
                command.mac.partial = command.output.address;
                expect_agreement(stream_of(command));
            }
        }
    }
}

// Around the most channels for which four times the sum fits 32 bits.
TEST_F(Tuned, EqualsScalarOnTheLargestSumsOfThreeByThreeLayers) {
    for (const std::uint32_t channels : {916, 918}) {
        for (const std::int32_t zero_point : {0, 255}) {
            auto command =
                conv(NPU_OP_CONV, {8, 8, channels}, {6, 6, 32}, window(3, 1, 0), NPU_TYPE_U8);
            command.mac.input_zero_point = zero_point;
            command.input.row_stride = command.input.pixel_stride = command.mac.weights.stride = 1;
            const auto sram = scalar.processor.sram();
            std::ranges::fill(sram, std::byte{255});
            std::fill_n(&sram[command.input.address], 1000, static_cast<std::byte>(~zero_point));
            expect_agreement(stream_of(command));
        }
    }
}

// Sums of thousands of products, and the shapes at which a kernel changes.
TEST_F(Tuned, EqualsScalarOnFloatProductsOfFewAndOfManyRows) {
    std::mt19937 random(2);
    for (const ElementType type : {NPU_TYPE_F32, NPU_TYPE_F16, NPU_TYPE_BF16}) {
        for (std::uint32_t at = kA; at < kOut; at += size_of(type)) {
            const float value = static_cast<float>(random() % 4001) / 1000 - 2;
            sim::write_float(&scalar.processor.sram()[at], type, value);
        }
        for (const std::uint32_t rows : {1, 2, 3, 4, 5}) {
            expect_agreement(stream_of(matmul(rows, 87, 1101, type)));
            expect_agreement(stream_of(matmul(rows, 48, 1024, type)));
            npu_cmd_matmul resumed = matmul(rows, 41, 64, type);
            resumed.mac.partial = resumed.output.address;
            resumed.batches = 2;
            resumed.weights_batch_stride = 41 * resumed.mac.weights.stride;
            expect_agreement(stream_of(resumed));
        }
        expect_agreement(stream_of(matmul(80, 20, 600, type)));
    }
}

TEST_F(Tuned, EqualsScalarOnProductsByPackedCodes) {
    std::mt19937 random(3);
    for (const ElementType type : {NPU_TYPE_F32, NPU_TYPE_F16}) {
        for (std::uint32_t at = kA; at < kOut; at += size_of(type)) {
            const float value = static_cast<float>(random() % 4001) / 1000 - 2;
            sim::write_float(&scalar.processor.sram()[at], type, value);
        }
        for (std::uint32_t at = kB; at < kC; ++at) {
            scalar.processor.sram()[at] = static_cast<std::byte>(random());
        }
        for (const ElementType codes : {NPU_TYPE_I4, NPU_TYPE_I8}) {
            for (const std::uint32_t rows : {1, 2, 3, 4, 7}) {
                npu_cmd_matmul command = matmul(rows, 1 + random() % 150, 200, type);
                const auto block = static_cast<__u16>(8 * (random() % 5));
                command.mac.weights = {kB, 0, 0, codes, NPU_WEIGHTS_PACKED, block};
                command.mac.weight_scale_type = type;
                command.mac.weight_scales = kC;
                expect_agreement(stream_of(command));
                command.mac.weight_offsets = 1;
                command.mac.partial = command.output.address;
                expect_agreement(stream_of(command));
            }
        }
    }
}

TEST_F(Tuned, EqualsScalarOnTheUsualFloatDepthwiseWindows) {
    std::mt19937 random(3);
    for (std::uint32_t at = kA; at < kOut; at += sizeof(float)) {
        sim::write(&scalar.processor.sram()[at], static_cast<float>(random() % 4001) / 1000 - 2);
    }
    for (const std::uint16_t side : {3, 5, 7}) {
        for (const auto [stride, dilation] : {std::array{1U, 1U}, {2U, 1U}, {1U, 2U}}) {
            for (const std::uint32_t channels : {16, 27, 88}) {
                auto command =
                    conv(NPU_OP_DEPTHWISE, {10, 37, channels}, {10 / stride, 37 / stride, channels},
                         window(side, stride, side / 2), NPU_TYPE_F32);
                command.window.dilation_x = command.window.dilation_y = dilation;
                command.mac.bias = kC;
                expect_agreement(stream_of(command));
            }
        }
    }
}

TEST_F(Tuned, EqualsScalarOnTranspositions) {
    std::mt19937 random(4);
    std::ranges::generate(scalar.processor.sram(),
                          [&] { return static_cast<std::byte>(random()); });
    for (const std::int64_t size : {1, 4}) {
        for (const auto [rows, columns] :
             {std::array{3U, 9001U}, {16U, 4U}, {197U, 130U}, {5U, 7U}}) {
            npu_cmd_copy command = copy(in_sram(1), in_sram(kD + 2), size);
            std::ranges::copy(std::array{2U, 1U, rows, columns}, command.extent);
            command.source.stride[0] = command.destination.stride[0] = rows * size * columns;
            command.source.stride[2] = columns * size;
            command.destination.stride[3] = rows * size;
            command.source.stride[3] = command.destination.stride[2] = size;
            expect_agreement(stream_of(command));
        }
    }
}

class TunedRandom : public Tuned, public testing::WithParamInterface<npu_opcode> {};

TEST_P(TunedRandom, EqualsScalarAtOneTwoAndFourThreads) {
    const char* repeat = std::getenv("NPU_REPEAT");
    const bool computes = GetParam() >= NPU_OP_CONV;
    const std::uint64_t seeds =
        (computes ? 600 : 100) * (repeat != nullptr ? std::stoul(repeat) : 1);
    for (std::uint64_t seed = 0; seed < seeds; ++seed) {
        ASSERT_NO_FATAL_FAILURE(
            expect_agreement(random_command(GetParam(), seed, scalar.processor.sram())))
            << "seed " << seed;
    }
}

INSTANTIATE_TEST_SUITE_P(Opcode, TunedRandom, testing::ValuesIn(kOpcodes),
                         [](const auto& test) { return std::to_string(test.param); });

}  // namespace
}  // namespace npu::test
