// SPDX-License-Identifier: MIT
#include <random>

#include "tests/device/engines/descriptors.hpp"

namespace npu::test {
namespace {

using Mac = EngineTest;
NPU_ENGINE_SUITE(Mac);

TEST_P(Mac, ConvolutionReadsPaddingAsTheZeroPoint) {
    rig.put(kA, U8{11, 12, 13, 14, 15, 16, 17, 18, 19});  // 1 to 9
    rig.put(kB, U8{3, 4, 5, 6});                          // 1 to 4
    npu_cmd_conv command = conv(NPU_OP_CONV, {3, 3, 1}, {2, 2, 1}, window(2, 2, 1), NPU_TYPE_U8);
    command.mac.input_zero_point = 10;
    command.mac.weights.zero_point = 2;
    EXPECT_EQ(output<I32>(command, 4),
              (I32{1 * 4, 2 * 3 + 3 * 4, 4 * 2 + 7 * 4, 5 * 1 + 6 * 2 + 8 * 3 + 9 * 4}));
    EXPECT_EQ(rig.job.counters.macs, 16);
}

TEST_P(Mac, ConvolutionTakesRowsThenColumnsThenChannels) {
    rig.put(kA, I8{1, 2, 0, 0, 3, 4, /**/ 0, 0, 0, 0, 0, 0, /**/ 5, 6, 0, 0, 7, 8});
    I8 identity(64);
    for (int n = 0; n < 8; ++n) {
        identity[n * 9] = -1;
    }
    rig.put(kB, identity);
    npu_cmd_conv command = conv(NPU_OP_CONV, {3, 3, 2}, {1, 1, 8}, window(2), NPU_TYPE_I8);
    command.window.dilation_y = command.window.dilation_x = 2;
    EXPECT_EQ(output<I32>(command, 8), (I32{-1, -2, -3, -4, -5, -6, -7, -8}));
}

TEST_P(Mac, DepthwiseRepeatsEachChannelForTheMultiplier) {
    rig.put(kA, I8{1, 10, 2, 20});
    rig.put(kB, I8{1, 2, 3, 4, /**/ 5, 6, 7, 8});
    const npu_window taps = {1, 2, 1, 1, 1, 1, 0, 0};
    EXPECT_EQ(output<I32>(conv(NPU_OP_DEPTHWISE, {1, 2, 2}, {1, 1, 4}, taps, NPU_TYPE_I8), 4),
              (I32{1 + 10, 2 + 12, 30 + 140, 40 + 160}));
}

// Weight k of channel n, in a range that every type holds.
int weight(std::uint32_t n, std::uint32_t k) {
    return static_cast<int>((n * 5 + k * 3 + n * k) % 16) - 8;
}

void put_weight(Bytes& bytes, std::size_t bit, ElementType type, int value) {
    if (type == NPU_TYPE_I4) {
        bytes[bit / 8] |= static_cast<std::byte>((value & 0xf) << (bit % 8));
    } else if (sim::is_float(type)) {
        sim::write_float(&bytes[bit / 8], type, static_cast<float>(value));
    } else {
        sim::write_integer(&bytes[bit / 8], type, value);
    }
}

TEST_P(Mac, EveryWeightTypeAndLayoutGivesTheSameProduct) {
    constexpr std::uint32_t kN = 19;
    constexpr std::uint32_t kK = 11;
    constexpr std::uint32_t kStride = 100;
    F32 input(kK);
    F32 expected(kN);
    for (std::uint32_t k = 0; k < kK; ++k) {
        input[k] = static_cast<float>(k * k + 1);
        for (std::uint32_t n = 0; n < kN; ++n) {
            expected[n] += input[k] * static_cast<float>(weight(n, k));
        }
    }
    for (const ElementType type :
         {NPU_TYPE_I4, NPU_TYPE_I8, NPU_TYPE_I16, NPU_TYPE_F16, NPU_TYPE_BF16, NPU_TYPE_F32}) {
        for (const std::uint8_t layout : {NPU_WEIGHTS_NK, NPU_WEIGHTS_KN, NPU_WEIGHTS_PACKED}) {
            SCOPED_TRACE(testing::Message() << "type " << +type << ", layout " << +layout);
            const std::size_t width = npu_type_bits(type);
            const std::size_t lane = 32 / width;
            const std::size_t rows = (kK + lane - 1) / lane;
            Bytes weights(4096);
            for (std::size_t n = 0; n < kN; ++n) {
                for (std::size_t k = 0; k < kK; ++k) {
                    const std::size_t bit[] = {
                        n * kStride * 8 + k * width, k * kStride * 8 + n * width,
                        (((n / 16 * rows + k / lane) * 16 + n % 16) * lane + k % lane) * width};
                    put_weight(weights, bit[layout], type, weight(n, k));
                }
            }
            rig.put(kB, weights);
            const npu_weights descriptor = {kB, layout == NPU_WEIGHTS_PACKED ? 0 : kStride, 0, type,
                                            layout};

            npu_cmd_matmul command = matmul(1, kN, kK, NPU_TYPE_F32);
            command.mac.weights = descriptor;
            rig.put(kA, input);
            EXPECT_EQ(output<F32>(command, kN), expected);
            if (!sim::is_float(type)) {
                command = matmul(1, kN, kK, NPU_TYPE_U8);
                command.mac.weights = descriptor;
                rig.put(kA, U8(input.begin(), input.end()));
                EXPECT_EQ(output<I32>(command, kN), I32(expected.begin(), expected.end()));
            }
        }
    }
}

TEST_P(Mac, BatchesHaveTheirOwnWeightsAndShareTheBias) {
    rig.put(kA, I8{1, 2, 3, 4});
    rig.put(kB, I8{1, 1, 1, -1});
    rig.put(kC, I32{100});
    npu_cmd_matmul command = matmul(1, 1, 2, NPU_TYPE_I8);
    command.batches = 2;
    command.mac.bias = kC;
    EXPECT_EQ(output<I32>(command, 2), (I32{103, 107}));
    command.weights_batch_stride = 2;
    EXPECT_EQ(output<I32>(command, 2), (I32{103, 99}));
}

TEST_P(Mac, PartialSumsContinueInPlaceAndWrap) {
    rig.put(kA, I8{2, 3});
    rig.put(kB, I8{10, 1});
    rig.put(kOut, I32{1, 2, 3, INT32_MAX});
    npu_cmd_matmul command = matmul(2, 2, 1, NPU_TYPE_I8);
    command.mac.partial = kOut;
    EXPECT_EQ(output<I32>(command, 4), (I32{21, 4, 33, INT32_MIN + 2}));
}

TEST_P(Mac, WideAccumulatorsHoldWhatThirtyTwoBitsCannot) {
    constexpr std::uint32_t kK = 1000;
    rig.put(kA, I16(kK, INT16_MIN));
    rig.put(kB, U8(kK, 255));
    rig.put(kC, I64{-(1LL << 40)});
    npu_cmd_matmul command = matmul(1, 1, kK, NPU_TYPE_I16);
    command.mac.weights.type = NPU_TYPE_U8;
    command.mac.accumulator_type = NPU_TYPE_I64;
    command.mac.bias = kC;
    command.mac.result = result_of(NPU_TYPE_I64);
    EXPECT_EQ(output<I64>(command, 1), I64{-32768LL * 255 * kK - (1LL << 40)});
}

TEST_P(Mac, EachChannelHasItsOwnScale) {
    rig.put(kA, I8{100});
    rig.put(kB, I8{1, 1, -1, 100});
    rig.put(kD, std::vector{fixed_scale(1 << 30, 0, 0), fixed_scale(1 << 30, 0, 2),
                            fixed_scale(1 << 30, 0, 2), fixed_scale(1 << 30, 1, 0)});
    npu_cmd_matmul command = matmul(1, 4, 1, NPU_TYPE_I8);
    command.mac.scales = kD;
    command.mac.result = {.min = -128,
                          .max = 90,
                          .zero_point = -5,
                          .type = NPU_TYPE_I8,
                          .rounding = NPU_ROUND_DOUBLE};
    EXPECT_EQ(output<I8>(command, 4), (I8{50 - 5, 13 - 5, -13 - 5, 90}));
}

TEST_P(Mac, AnyBitsInAScaleTableHaveAMeaning) {
    rig.put(kA, I8{100});
    rig.put(kB, I8{1, 1, 1});
    npu_cmd_matmul command = matmul(1, 3, 1, NPU_TYPE_I8);
    command.mac.scales = kD;

    command.mac.result.rounding = NPU_ROUND_FP64;
    rig.put(kD, std::vector{real_scale(NAN), real_scale(INFINITY), real_scale(-INFINITY)});
    EXPECT_EQ(output<I32>(command, 3), (I32{0, INT32_MAX, INT32_MIN}));

    rig.put(kD, std::vector{fixed_scale(INT32_MIN + (1 << 30), 32, 0),
                            fixed_scale(1 << 30, 0, 0xe1), fixed_scale(1 << 30, 0xe2, 0)});
    for (const std::uint8_t rounding : {NPU_ROUND_SINGLE, NPU_ROUND_DOUBLE}) {
        command.mac.result.rounding = rounding;
        EXPECT_EQ(output<I32>(command, 3), (I32{50, 25, 200}));
    }
}

TEST_P(Mac, FloatsAreFusedInOrderWithTheBiasLast) {
    constexpr std::uint32_t kK = 300;
    std::mt19937 random(1);
    F32 input(kK);
    F32 weights(kK);
    float fused = 0.3F;
    float unfused = fused;
    for (std::uint32_t k = 0; k < kK; ++k) {
        input[k] = static_cast<float>(random()) * 0x1p-32F - 0.5F;
        weights[k] = static_cast<float>(random()) * 0x1p-32F - 0.5F;
        fused = std::fma(input[k], weights[k], fused);
        unfused += input[k] * weights[k];
    }
    ASSERT_NE(fused, unfused);
    rig.put(kA, input);
    rig.put(kB, weights);
    rig.put(kC, F32{0.3F, -fused});
    npu_cmd_matmul command = matmul(1, 1, kK, NPU_TYPE_F32);
    command.mac.partial = kC;
    command.mac.bias = kC + 4;
    rig.put(kOut, F32{1});
    EXPECT_EQ(output<F32>(command, 1), F32{0});
}

TEST_P(Mac, IntegerWeightsTakeAScaleAndAnOffsetPerChannelOrBlock) {
    rig.put(kA, F32{1, 10, 100});
    rig.put(kB, U8{3, 4, 5, /**/ 1, 2, 0});  // 1, 2, 3 and -1, 0, -2
    rig.put(kD, F32{0.5F, 2, 0.25F, 4, /**/ 1, 0, 0, -1});
    npu_cmd_matmul command = matmul(1, 2, 3, NPU_TYPE_F32);
    command.mac.weights = {kB, 3, 2, NPU_TYPE_U8, NPU_WEIGHTS_NK};
    command.mac.weight_scale_type = NPU_TYPE_F32;
    command.mac.weight_scales = kD;
    EXPECT_EQ(output<F32>(command, 2), (F32{321 * 0.5F, -201 * 2}));
    command.mac.weights.block = 2;
    EXPECT_EQ(output<F32>(command, 2), (F32{21 * 0.5F + 300 * 0.25F, -1 * 2 - 200 * 4}));
    command.mac.weight_offsets = 1;
    EXPECT_EQ(output<F32>(command, 2), (F32{85.5F + 11, -802 - 100}));
}

}  // namespace
}  // namespace npu::test
