// SPDX-License-Identifier: MIT
#include "umd/compiler/lower/integer_norm.hpp"

#include <algorithm>
#include <cmath>

#include "umd/compiler/lower/vector_math.hpp"

namespace npu::umd {
namespace {

// The mean and the normalised values have this many fractional bits.
constexpr int kFractionBits = 10;

// fraction / 2^31 / 2^shift.
struct Factor {
    View fraction;
    View shift;
};

// 1 / sqrt(x) for x > 0, by five Newton steps with three integer bits. Pairs of bits are shifted
// out of x first, to bring it into [0.25, 1).
Factor inverse_root(Lowering& l, const View& x) {
    constexpr std::int64_t kOne = 1 << 28;
    const VectorMath i32(l, DataType::Int32);
    const VectorMath i64(l, DataType::Int64);
    const auto times = [&](const Term& a, const Term& b) { return i32(NPU_FN_MUL_Q31, {a, b}); };

    const View spare = i32(NPU_FN_SUB, {i32(NPU_FN_COUNT_LEADING_ZEROS, {x}), 1});
    const View pairs = i32(NPU_FN_SHIFT_RIGHT, {spare, 1});
    const View raised = i64(NPU_FN_SHIFT_LEFT, {x, i32(NPU_FN_MUL, {pairs, 2})});
    const View half = i32(NPU_FN_SHIFT_RIGHT_ROUND,
                          {i64(NPU_FN_SHIFT_RIGHT, {raised, 3}, plain_result(DataType::Int32)), 1});
    View root = l.integers(DataType::Int32, Integers{kOne});
    for (int step = 0; step < 5; ++step) {
        const View cube = i32(NPU_FN_SHIFT_LEFT_SAT, {times(times(root, root), root), 6});
        const View next = i32(NPU_FN_SUB, {times(root, kOne * 3 / 2), times(half, cube)});
        root = i32(NPU_FN_SHIFT_LEFT_SAT, {next, 3});
    }

    // A negative count shifts by nothing, so one of the two shifts has no effect.
    const View fraction =
        i32(NPU_FN_SHIFT_LEFT, {times(root, std::int64_t{std::llround(0x1p31 * M_SQRT1_2)}),
                                i32(NPU_FN_SUB, {pairs, 12})});
    return {
        i32(NPU_FN_SELECT, {i32(NPU_FN_EQUAL, {x, 1}), range_of(DataType::Int32).max, fraction}),
        i32(NPU_FN_SUB, {12, pairs})};
}

}  // namespace

View integer_layer_norm(Lowering& l, const View& rows, const View& weights, float scale,
                        const View& bias) {
    constexpr std::int64_t kUnit = 1 << kFractionBits;
    const VectorMath i32(l, DataType::Int32);
    const VectorMath i64(l, DataType::Int64);
    const npu_result narrow = plain_result(DataType::Int32);
    const std::int64_t count = rows.shape.back();

    const View fine = i32(NPU_FN_MUL, {rows, kUnit});
    const View mean = i64(NPU_FN_DIV, {i64.reduce_rows(NPU_REDUCE_SUM, fine), count}, narrow);
    const View squares = i64.reduce_rows(NPU_REDUCE_SUM, i32(NPU_FN_MUL, {rows, rows}));
    // LiteRT truncates the reciprocal of the count, so its variance can even be negative.
    const View spread = i64(NPU_FN_SUB, {i64(NPU_FN_MUL, {squares, kUnit * kUnit / count}),
                                         i64(NPU_FN_MUL, {mean, mean})});
    const View variance = i64(NPU_FN_DIV, {spread, kUnit * kUnit}, narrow);
    const auto stand_in = static_cast<std::int64_t>(std::clamp(10000 * scale, 1.0F, 0x1p30F));
    const Factor factor =
        inverse_root(l, i32(NPU_FN_SELECT, {i32(NPU_FN_LESS, {variance, 1}), stand_in, variance}));

    const View scaled = i32(NPU_FN_MUL_Q31, {i32(NPU_FN_SUB, {fine, mean}), factor.fraction});
    const View normal = i32(NPU_FN_SHIFT_RIGHT_ROUND, {scaled, factor.shift});
    const View weighted =
        i64(NPU_FN_SHIFT_RIGHT_ROUND,
            {i64(NPU_FN_ADD, {i64(NPU_FN_MUL, {normal, weights}), bias}), kFractionBits}, narrow);
    return i32(NPU_FN_MOVE, {weighted},
               saturating(DataType::Int16, 0, Scaling::twice_rounded(scale * 0x1p12)));
}

}  // namespace npu::umd
