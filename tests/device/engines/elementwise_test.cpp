// SPDX-License-Identifier: MIT
#include <algorithm>

#include "tests/device/engines/descriptors.hpp"

namespace npu::test {
namespace {

class Elementwise : public EngineTest {
protected:
    template <typename Vector>
    Vector apply(npu_function function, const std::vector<Vector>& operands) {
        for (std::uint32_t i = 0; i < operands.size(); ++i) {
            rig.put(kA + i * (kB - kA), operands[i]);
        }
        const ElementType type = std::is_same_v<Vector, F32>   ? NPU_TYPE_F32
                                 : std::is_same_v<Vector, I32> ? NPU_TYPE_I32
                                                               : NPU_TYPE_I64;
        const std::size_t count = operands[0].size();
        return output<Vector>(elementwise(function, operands.size(), count, type), count);
    }

    // Integer functions at both widths. Cases use kMin and kMax for the type's limits.
    template <typename Vector>
    void check_integers() {
        using Limits = std::numeric_limits<typename Vector::value_type>;
        constexpr auto kMin = Limits::min();
        constexpr auto kMax = Limits::max();
        constexpr int kBits = Limits::digits + 1;
        const std::vector<Vector> pairs = {{7, -7, 7, -7, 5, kMin}, {2, 2, -2, -2, 0, -1}};
        const std::vector<Vector> shifts = {{5, -5, 3, 1, -1, kMin}, {1, 1, -4, 999, 999, 1}};
        const struct {
            npu_function function;
            std::vector<Vector> operands;
            Vector expected;
        } cases[] = {
            {NPU_FN_ADD, pairs, {9, -5, 5, -9, 5, kMax}},
            {NPU_FN_SUB, pairs, {5, -9, 9, -5, 5, kMin + 1}},
            {NPU_FN_MUL, pairs, {14, -14, -14, 14, 0, kMin}},
            {NPU_FN_DIV, pairs, {3, -3, -3, 3, 0, kMin}},
            {NPU_FN_FLOOR_DIV, pairs, {3, -4, -4, 3, 0, kMin}},
            {NPU_FN_FLOOR_MOD, pairs, {1, 1, -1, -1, 0, 0}},
            {NPU_FN_MIN, pairs, {2, -7, -2, -7, 0, kMin}},
            {NPU_FN_MAX, pairs, {7, 2, 7, -2, 5, -1}},
            {NPU_FN_SQUARED_DIFF, pairs, {25, 81, 81, 25, 25, 1}},
            {NPU_FN_ABS, {{3, -3, kMin}}, {3, 3, kMin}},
            {NPU_FN_NEG, {{3, -3, kMin}}, {-3, 3, kMin}},
            {NPU_FN_EQUAL, {{1, 2, 3}, {2, 2, 2}}, {0, 1, 0}},
            {NPU_FN_NOT_EQUAL, {{1, 2, 3}, {2, 2, 2}}, {1, 0, 1}},
            {NPU_FN_LESS, {{-1, 2, 3}, {2, 2, 2}}, {1, 0, 0}},
            {NPU_FN_LESS_EQUAL, {{-1, 2, 3}, {2, 2, 2}}, {1, 1, 0}},
            {NPU_FN_SELECT, {{0, -9}, {1, 2}, {3, 4}}, {3, 2}},
            {NPU_FN_CLAMP, {{-5, 0, 5}, {-1, -1, -1}, {2, 2, 2}}, {-1, 0, 2}},
            {NPU_FN_AND, {{0b1100}, {0b1010}}, {0b1000}},
            {NPU_FN_OR, {{0b1100}, {0b1010}}, {0b1110}},
            {NPU_FN_XOR, {{0b1100}, {0b1010}}, {0b0110}},
            {NPU_FN_SHIFT_LEFT, shifts, {10, -10, 3, kMin, kMin, 0}},
            {NPU_FN_SHIFT_LEFT_SAT, shifts, {10, -10, 3, kMax, kMin, kMin}},
            {NPU_FN_SHIFT_RIGHT, shifts, {2, -3, 3, 0, -1, kMin / 2}},
            {NPU_FN_SHIFT_RIGHT_ROUND, shifts, {3, -3, 3, 0, 0, kMin / 2}},
            {NPU_FN_SHIFT_RIGHT_ROUND, {{kMax, kMin}, {1, 999}}, {kMax / 2 + 1, -1}},
            {NPU_FN_COUNT_LEADING_ZEROS, {{0, 1, kMax, -1}}, {kBits, kBits - 1, 1, 0}},
        };
        for (const auto& [function, operands, expected] : cases) {
            EXPECT_EQ(apply(function, operands), expected) << "function " << function;
        }
    }
};
NPU_ENGINE_SUITE(Elementwise);

// Tells the zeros apart, and makes a NaN equal to itself.
I32 all_bits(const F32& values) {
    I32 patterns;
    for (const float value : values) {
        patterns.push_back(std::isnan(value) ? 0x7fc00000 : bits(value));
    }
    return patterns;
}

TEST_P(Elementwise, Int32FunctionsAreDefinedAtEveryEdge) {
    check_integers<I32>();
    EXPECT_EQ(apply<I32>(NPU_FN_MUL_Q31,
                         {{INT32_MIN, INT32_MIN, 3, -3}, {INT32_MIN, INT32_MAX, 1 << 30, 1 << 30}}),
              (I32{INT32_MAX, -INT32_MAX, 2, -1}));
}

TEST_P(Elementwise, Int64FunctionsAreDefinedAtEveryEdge) {
    check_integers<I64>();
}

TEST_P(Elementwise, FloatFunctionsHandleZerosInfinitiesAndNans) {
    constexpr float kInf = INFINITY;
    const std::vector<F32> pairs = {{7, -7, 1, NAN, 0.0F}, {-2, 2, 0, 1, -0.0F}};
    const std::vector<F32> halves = {{0.5F, 1.5F, -2.5F, -0.25F, 0.49999997F, 8388609}};
    const std::vector<F32> specials = {{0.0F, -0.0F, kInf, -kInf, NAN}};
    const struct {
        npu_function function;
        std::vector<F32> operands;
        F32 expected;
    } cases[] = {
        {NPU_FN_ADD, pairs, {5, -5, 1, NAN, 0.0F}},
        {NPU_FN_SUB, pairs, {9, -9, 1, NAN, 0.0F}},
        {NPU_FN_MUL, pairs, {-14, -14, 0.0F, NAN, -0.0F}},
        {NPU_FN_DIV, pairs, {-3.5F, -3.5F, kInf, NAN, NAN}},
        {NPU_FN_FLOOR_DIV, pairs, {-4, -4, kInf, NAN, NAN}},
        {NPU_FN_FLOOR_MOD, pairs, {-1, 1, NAN, NAN, NAN}},
        {NPU_FN_MIN, pairs, {-2, -7, 0, 1, -0.0F}},
        {NPU_FN_MAX, pairs, {7, 2, 1, 1, -0.0F}},
        {NPU_FN_SQUARED_DIFF, pairs, {81, 81, 1, NAN, 0}},
        {NPU_FN_EQUAL, pairs, {0, 0, 0, 0, 1}},
        {NPU_FN_NOT_EQUAL, pairs, {1, 1, 1, 1, 0}},
        {NPU_FN_LESS, pairs, {0, 1, 0, 0, 0}},
        {NPU_FN_LESS_EQUAL, pairs, {0, 1, 0, 0, 1}},
        {NPU_FN_SELECT, {{-0.0F, NAN}, {1, 2}, {3, 4}}, {3, 2}},
        {NPU_FN_ABS, specials, {0.0F, 0.0F, kInf, kInf, NAN}},
        {NPU_FN_NEG, specials, {-0.0F, 0.0F, -kInf, kInf, NAN}},
        {NPU_FN_SQRT, {{2.25F, -0.0F, -1}}, {1.5F, -0.0F, NAN}},
        {NPU_FN_FLOOR, halves, {0, 1, -3, -1, 0, 8388609}},
        {NPU_FN_CEIL, halves, {1, 2, -2, -0.0F, 1, 8388609}},
        {NPU_FN_ROUND_EVEN, halves, {0, 2, -2, -0.0F, 0, 8388609}},
        {NPU_FN_ROUND_AWAY, halves, {1, 2, -3, -0.0F, 0, 8388609}},
        {NPU_FN_EXP, specials, {1, 1, kInf, 0, NAN}},
        {NPU_FN_LOG, specials, {-kInf, -kInf, kInf, NAN, NAN}},
        {NPU_FN_LOGISTIC, specials, {0.5F, 0.5F, 1, 0, NAN}},
        {NPU_FN_TANH, specials, {0.0F, -0.0F, 1, -1, NAN}},
        {NPU_FN_ERF, specials, {0.0F, -0.0F, 1, -1, NAN}},
        {NPU_FN_SIN, specials, {0.0F, -0.0F, NAN, NAN, NAN}},
        {NPU_FN_COS, specials, {1, 1, NAN, NAN, NAN}},
    };
    for (const auto& [function, operands, expected] : cases) {
        EXPECT_EQ(all_bits(apply(function, operands)), all_bits(expected))
            << "function " << function;
    }
}

// The distance from a float to the true value, in units of the gap between floats there.
double ulps(float got, double exact) {
    if (std::isnan(exact) || std::isinf(static_cast<float>(exact))) {
        return all_bits({got}) == all_bits({static_cast<float>(exact)}) ? 0 : INFINITY;
    }
    return std::abs(got - exact) / std::ldexp(1, std::max(std::ilogb(exact), -126) - 23);
}

TEST_P(Elementwise, TranscendentalsAreWithinOneUlpOfTheCLibrarysDoubles) {
    const struct {
        npu_function function;
        double (*exact)(double);
    } cases[] = {{NPU_FN_EXP, ::exp}, {NPU_FN_LOG, ::log}, {NPU_FN_TANH, ::tanh},
                 {NPU_FN_ERF, ::erf}, {NPU_FN_SIN, ::sin}, {NPU_FN_COS, ::cos}};
    // These three are the floats nearest to multiples of pi / 2, small, middling and large.
    std::vector<F32> batches = {{0x1.921fb6p+1F, 0x1.f9cbe2p+7F, 0x1.f37c8ap+95F}};
    for (std::uint64_t pattern = 0; pattern <= UINT32_MAX; pattern += 8191) {
        if (batches.back().size() == (kB - kA) / sizeof(float)) {
            batches.emplace_back();
        }
        batches.back().push_back(std::bit_cast<float>(static_cast<std::uint32_t>(pattern)));
    }
    for (const auto& [function, exact] : cases) {
        for (const F32& inputs : batches) {
            const F32 outputs = apply<F32>(function, {inputs});
            for (std::size_t i = 0; i < inputs.size(); ++i) {
                ASSERT_LT(ulps(outputs[i], exact(inputs[i])), 1)
                    << "function " << function << " of " << inputs[i];
            }
        }
    }
}

TEST_P(Elementwise, PowersAreWithinOneUlpAndExactWhereAFloatHoldsThem) {
    F32 values{0,      0.1F,   0.5F,  0.999999F, 1.000001F, 2.25F,
               1e-42F, 1e-20F, 3e38F, 16777215,  INFINITY,  NAN};
    for (int whole = 1; whole <= 150; ++whole) {
        values.push_back(static_cast<float>(whole));
    }
    for (const float value : F32(values)) {
        values.push_back(-value);
    }
    for (const float base : values) {
        const F32 powers = apply<F32>(NPU_FN_POW, {F32(values.size(), base), values});
        for (std::size_t i = 0; i < values.size(); ++i) {
            const double exact = std::pow(double{base}, double{values[i]});
            if (static_cast<float>(exact) == exact) {
                ASSERT_EQ(all_bits({powers[i]}), all_bits({static_cast<float>(exact)}))
                    << base << " to the power " << values[i];
            } else {
                ASSERT_LT(ulps(powers[i], exact), 1) << base << " to the power " << values[i];
            }
        }
    }
}

TEST_P(Elementwise, OperandsAreCentredAndScaledBeforeTheFunction) {
    rig.put(kA, U8{138, 28});
    rig.put(kB, I8{7, -9});
    npu_cmd_elementwise command = elementwise(NPU_FN_ADD, 0, 2, NPU_TYPE_I32);
    command.operand[0] = {row(kA, NPU_TYPE_U8), 128, fixed_scale(1 << 30, 20, 0), 0, NPU_TYPE_U8,
                          NPU_ROUND_DOUBLE};
    command.operand[1] = {row(kB, NPU_TYPE_I8), -1, fixed_scale(1 << 30, 20, 2), 0, NPU_TYPE_I8,
                          NPU_ROUND_DOUBLE};
    command.result.rounding = NPU_ROUND_DOUBLE;
    command.result.scale = fixed_scale(1 << 30, 0, 18);
    EXPECT_EQ(output<I32>(command, 2), (I32{10 + 8 / 4, -100 - 8 / 4}));
}

TEST_P(Elementwise, OperandsBroadcastRunBackwardsOrAreImmediate) {
    rig.put(kA, I32{10, 20});
    rig.put(kB, I32{1, 2, 3});
    npu_cmd_elementwise command = elementwise(NPU_FN_SUB, 2, 3, NPU_TYPE_I32);
    command.extent[0] = 2;
    command.output.stride[0] = 12;
    command.operand[0].block = {kA, {4, 0, 0, 0}};
    command.operand[1].block = {kB + 8, {0, 0, 0, -4}};
    EXPECT_EQ(output<I32>(command, 6), (I32{7, 8, 9, 17, 18, 19}));
    command.operand[0] = immediate(-1);
    EXPECT_EQ(output<I32>(command, 6), (I32{-4, -3, -2, -4, -3, -2}));
}

TEST_P(Elementwise, TheResultMayLieOnAnOperand) {
    rig.put(kOut, F32(20'000, 1.5F));
    npu_cmd_elementwise command = elementwise(NPU_FN_MUL, 2, 20'000, NPU_TYPE_F32);
    command.operand[0].block = command.output;
    command.operand[1] = immediate(bits(3));
    EXPECT_EQ(output<F32>(command, 20'000), F32(20'000, 4.5F));
}

}  // namespace
}  // namespace npu::test
