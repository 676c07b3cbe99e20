// SPDX-License-Identifier: MIT
// Requantization and the conversions between types.
#include <algorithm>
#include <random>

#include "tests/device/engines/descriptors.hpp"

namespace npu::test {
namespace {

class Conversion : public EngineTest {
protected:
    I32 scaled(const I32& values, std::uint8_t rounding, npu_scale scale) {
        rig.put(kA, values);
        npu_cmd_elementwise command = elementwise(NPU_FN_MOVE, 1, values.size(), NPU_TYPE_I32);
        command.result.rounding = rounding;
        command.result.scale = scale;
        return output<I32>(command, values.size());
    }

    template <typename Out, typename In>
    Out converted(const In& values, ElementType from, ElementType compute, ElementType to) {
        rig.put(kA, values);
        return output<Out>(convert(values.size(), from, compute, to), values.size());
    }
};
NPU_ENGINE_SUITE(Conversion);

TEST_P(Conversion, TheThreeRoundingsDifferOnTies) {
    const I32 values = {-6, -5, -2, -1, 1, 2, 5, 6};  // each is divided by 4
    EXPECT_EQ(scaled(values, NPU_ROUND_SINGLE, fixed_scale(1 << 30, 0, 1)),
              (I32{-1, -1, 0, 0, 0, 1, 1, 2}));
    EXPECT_EQ(scaled(values, NPU_ROUND_DOUBLE, fixed_scale(1 << 30, 0, 1)),
              (I32{-2, -1, -1, 0, 1, 1, 2, 2}));
    EXPECT_EQ(scaled(values, NPU_ROUND_FP64, real_scale(0.25)), (I32{-2, -1, -1, 0, 0, 1, 1, 2}));
}

TEST_P(Conversion, DoubleRoundingWrapsItsShiftAndTheOthersSaturate) {
    const I32 values = {INT32_MAX, INT32_MIN};
    EXPECT_EQ(scaled(values, NPU_ROUND_DOUBLE, fixed_scale(1 << 30, 2, 0)), (I32{-2, 0}));
    EXPECT_EQ(scaled(values, NPU_ROUND_SINGLE, fixed_scale(1 << 30, 2, 0)), values);
    EXPECT_EQ(scaled(values, NPU_ROUND_FP64, real_scale(2)), values);
    EXPECT_EQ(scaled({1, -1}, NPU_ROUND_FP64, real_scale(std::nextafter(0.5, 0))), (I32{0, 0}));
}

// The 23 bits of each value and the 30 of the multiplier make every step exact in a double.
TEST_P(Conversion, FixedPointRoundingEqualsExactArithmeticInDoubles) {
    std::mt19937 random(1);
    for (std::uint8_t right = 0; right < 24; ++right) {
        const auto multiplier = static_cast<std::int32_t>(random() >> 2 << 1);
        I32 values(2000);
        I32 once;
        I32 twice;
        U8 rectified;
        for (std::int32_t& value : values) {
            value = static_cast<std::int32_t>(random()) >> std::max(10, 22 - right);
            const double product = std::ldexp(1.0 * value * multiplier, -31);
            once.push_back(
                static_cast<std::int32_t>(std::floor(std::ldexp(product, -right) + 0.5)));
            twice.push_back(std::lround(std::ldexp(std::floor(product + 0.5), -right)));
            rectified.push_back(std::clamp(twice.back() + 3, 3, 255));
        }
        const npu_scale scale = fixed_scale(multiplier, 0, right);
        ASSERT_EQ(scaled(values, NPU_ROUND_SINGLE, scale), once);
        ASSERT_EQ(scaled(values, NPU_ROUND_DOUBLE, scale), twice);
        npu_cmd_elementwise command = convert(2000, NPU_TYPE_I32, NPU_TYPE_I32, NPU_TYPE_U8);
        command.result = {scale, 3, 255, 3, NPU_TYPE_U8, NPU_ROUND_DOUBLE};
        ASSERT_EQ(output<U8>(command, 2000), rectified);
    }
}

TEST_P(Conversion, SingleRoundingTakesSixtyFourBitValues) {
    rig.put(kA, I64{(3LL << 60) - 1, 3LL << 60, INT64_MIN});
    npu_cmd_elementwise command = convert(3, NPU_TYPE_I64, NPU_TYPE_I64, NPU_TYPE_I32);
    command.result.rounding = NPU_ROUND_SINGLE;
    command.result.scale = fixed_scale(2, 0, 31);
    EXPECT_EQ(output<I32>(command, 3), (I32{1, 2, -4}));
}

TEST_P(Conversion, AClampWiderThanTheTypeKeepsTheLowBits) {
    rig.put(kA, I32{-1, 256, 300, INT32_MAX});
    npu_cmd_elementwise command = convert(4, NPU_TYPE_I32, NPU_TYPE_I32, NPU_TYPE_U8);
    command.result.zero_point = 1;
    EXPECT_EQ(output<U8>(command, 4), (U8{0, 255, 255, 255}));
    command.result.min = INT64_MIN;
    command.result.max = INT64_MAX;
    EXPECT_EQ(output<U8>(command, 4), (U8{0, 1, 45, 0}));
    command.result.type = NPU_TYPE_BOOL;
    EXPECT_EQ(output<U8>(command, 4), (U8{0, 1, 1, 1}));
}

TEST_P(Conversion, IntegersWidenBySignAndBoolsReadAsOne) {
    EXPECT_EQ(converted<I32>(U8{0, 1, 200}, NPU_TYPE_BOOL, NPU_TYPE_I32, NPU_TYPE_I32),
              (I32{0, 1, 1}));
    EXPECT_EQ(converted<I32>(U16{65535}, NPU_TYPE_U16, NPU_TYPE_I32, NPU_TYPE_I32), I32{65535});
    EXPECT_EQ(converted<I32>(U16{65535}, NPU_TYPE_I16, NPU_TYPE_I32, NPU_TYPE_I32), I32{-1});
    EXPECT_EQ(converted<I64>(I32{-1}, NPU_TYPE_U32, NPU_TYPE_I64, NPU_TYPE_I64), I64{UINT32_MAX});
    EXPECT_EQ(converted<F32>(I32{16777217, 16777219}, NPU_TYPE_I32, NPU_TYPE_F32, NPU_TYPE_F32),
              (F32{16777216, 16777220}));
}

TEST_P(Conversion, FloatsTruncateAndSaturateAndNanIsZero) {
    const F32 values = {1.9F, -1.9F, 1e30F, -INFINITY, NAN};
    EXPECT_EQ(converted<I8>(values, NPU_TYPE_F32, NPU_TYPE_F32, NPU_TYPE_I8),
              (I8{1, -1, 127, -128, 0}));
    EXPECT_EQ(converted<I64>(values, NPU_TYPE_F32, NPU_TYPE_F32, NPU_TYPE_I64),
              (I64{1, -1, INT64_MAX, INT64_MIN, 0}));
}

TEST_P(Conversion, EveryNanIsStoredAsTheSameOneAndPassesTheClamp) {
    rig.put(kA, U32{0xffc00000, 0x7f800001, 0xffffffff, 0x7f800000});
    npu_cmd_elementwise command = elementwise(NPU_FN_MOVE, 1, 4, NPU_TYPE_F32);
    command.result.max = bits(6);
    EXPECT_EQ(output<U32>(command, 4), (U32{0x7fc00000, 0x7fc00000, 0x7fc00000, 0x40c00000}));
    EXPECT_EQ(output<U16>(convert(3, NPU_TYPE_F32, NPU_TYPE_F32, NPU_TYPE_F16), 3), U16(3, 0x7e00));
    EXPECT_EQ(output<U16>(convert(3, NPU_TYPE_F32, NPU_TYPE_F32, NPU_TYPE_BF16), 3),
              U16(3, 0x7fc0));
}

struct Format {
    ElementType type;
    int fraction_bits;
    int bias;
    std::uint16_t infinity;

    double value(int pattern) const {
        const int exponent = pattern >> fraction_bits;
        const int fraction =
            pattern % (1 << fraction_bits) + (exponent != 0 ? 1 << fraction_bits : 0);
        return std::ldexp(fraction, std::max(exponent, 1) - bias - fraction_bits);
    }
};

TEST_P(Conversion, EverySixteenBitFloatWidensExactlyAndNarrowsToNearestEven) {
    for (const Format format :
         {Format{NPU_TYPE_F16, 10, 15, 0x7c00}, {NPU_TYPE_BF16, 7, 127, 0x7f80}}) {
        for (const int sign : {0, 0x8000}) {
            U16 patterns, next, even;
            F32 exact, below, halfway, above;
            const float direction = sign != 0 ? -1 : 1;
            for (int i = 0; i < format.infinity; ++i) {
                patterns.push_back(sign + i);
                next.push_back(sign + i + 1);
                even.push_back(sign + i + i % 2);
                exact.push_back(static_cast<float>(direction * format.value(i)));
                halfway.push_back(
                    static_cast<float>(direction * (format.value(i) + format.value(i + 1)) / 2));
                below.push_back(std::nextafter(halfway.back(), 0.0F));
                above.push_back(std::nextafter(halfway.back(), direction * INFINITY));
            }
            const auto narrowed = [&](const F32& values) {
                return converted<U16>(values, NPU_TYPE_F32, NPU_TYPE_F32, format.type);
            };
            EXPECT_EQ(converted<F32>(patterns, format.type, NPU_TYPE_F32, NPU_TYPE_F32), exact);
            EXPECT_EQ(narrowed(exact), patterns);
            EXPECT_EQ(narrowed(below), patterns);
            EXPECT_EQ(narrowed(halfway), even);
            EXPECT_EQ(narrowed(above), next);
        }
    }
}

}  // namespace
}  // namespace npu::test
