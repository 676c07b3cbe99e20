// SPDX-License-Identifier: MIT
#include <cmath>

#include "umd/compiler/lower/quantized_functions.hpp"
#include "umd/compiler/lower/vector_math.hpp"

namespace npu::umd {
namespace {

float beta_of(const Lowering& l) {
    return static_cast<float>(l.attributes().real("beta"));
}

View below_maximum(Lowering& l, const VectorMath& f) {
    return f(NPU_FN_SUB, {l.in(), f.reduce_rows(NPU_REDUCE_MAX, l.in())});
}

void float_softmax(Lowering& l) {
    const VectorMath f(l, DataType::Float32);
    const View shifted = below_maximum(l, f);
    const View powers =
        f(NPU_FN_EXP, {beta_of(l) == 1 ? shifted : f(NPU_FN_MUL, {shifted, beta_of(l)})});
    f.finish(NPU_FN_MUL, {powers, f(NPU_FN_DIV, {1, f.reduce_rows(NPU_REDUCE_SUM, powers)})});
}

void lower_log_softmax(Lowering& l) {
    const VectorMath f(l, DataType::Float32);
    const View shifted = below_maximum(l, f);
    const View sum = f.reduce_rows(NPU_REDUCE_SUM, f(NPU_FN_EXP, {shifted}));
    f.finish(NPU_FN_SUB, {shifted, f(NPU_FN_LOG, {sum})});
}

// A row's sum, saturated so that its leading zeros can be counted.
View positive_sum(Lowering& l, const View& terms) {
    const VectorMath i64(l, DataType::Int64);
    return i64(NPU_FN_MOVE, {i64.reduce_rows(NPU_REDUCE_SUM, terms)}, saturating(DataType::Int32));
}

// 1 / (2 d) for d in [0.5, 1), both with 31 fractional bits: three Newton steps from the best
// straight line, 48/17 - 32/17 d. The estimate has two integer bits.
View half_reciprocal(const VectorMath& i32, const View& d) {
    constexpr std::int64_t kOne = 1 << 29;
    const auto seventeenths = [](int count) -> std::int64_t {
        return std::llround(kOne * count / 17.0);
    };
    View estimate =
        i32(NPU_FN_ADD, {i32(NPU_FN_MUL_Q31, {d, seventeenths(-32)}), seventeenths(48)});
    for (int step = 0; step < 3; ++step) {
        const View error = i32(NPU_FN_SUB, {kOne, i32(NPU_FN_MUL_Q31, {d, estimate})});
        const View correction =
            i32(NPU_FN_SHIFT_LEFT_SAT, {i32(NPU_FN_MUL_Q31, {estimate, error}), 2});
        estimate = i32(NPU_FN_ADD, {estimate, correction});
    }
    return i32(NPU_FN_SHIFT_LEFT_SAT, {estimate, 1});
}

void softmax_8bit(Lowering& l) {
    constexpr int kSumIntegerBits = 12;
    const VectorMath i32(l, DataType::Int32);
    const DataType type = l.output().type;
    const double factor = real_scale(l.input()) * beta_of(l);
    const View distances = i32(NPU_FN_SUB, {i32.reduce_rows(NPU_REDUCE_MAX, l.in()), l.in()},
                               saturating(DataType::UInt8));
    const View powers =
        Table(l, DataType::UInt8, DataType::Int32, softmax_numerator(factor))(distances);
    const View sum = positive_sum(l, i32(NPU_FN_SHIFT_RIGHT_ROUND, {powers, kSumIntegerBits}));
    const View zeros = i32(NPU_FN_COUNT_LEADING_ZEROS, {sum});
    const View scale =
        half_reciprocal(i32, i32(NPU_FN_SHIFT_LEFT, {sum, i32(NPU_FN_SUB, {zeros, 1})}));
    const View shift = i32(NPU_FN_SUB, {kSumIntegerBits + 31 - 8 * size_of(type), zeros});
    // With a sum of 512 or more the shift passes 31, which only a 64-bit shift can do.
    VectorMath(l, DataType::Int64)
        .into(l.out(), NPU_FN_SHIFT_RIGHT_ROUND, {i32(NPU_FN_MUL_Q31, {scale, powers}), shift},
              saturating(type, static_cast<std::int32_t>(range_of(type).min)));
}

// The tables cover exp(x) for x in [-10, 0], and 1 / (1 + x) for x in [0, 1].
void softmax_int16(Lowering& l) {
    constexpr double kSteps = 65535;
    constexpr DataType kType = DataType::Int16;
    const VectorMath i32(l, DataType::Int32);
    const VectorMath i64(l, DataType::Int64);
    const Table exp(l, kType, kType, sampled_int16(10 / kSteps, 32767, 2 / kSteps, [](double x) {
                        return std::exp(x);
                    }));
    const Table reciprocal(
        l, kType, kType,
        sampled_int16(1 / kSteps, -32768, 2 / kSteps, [](double x) { return 1 / (1 + x); }));

    const double factor = real_scale(l.input()) * beta_of(l) / (10 / kSteps);
    const View powers = exp(i32(NPU_FN_SUB, {l.in(), i32.reduce_rows(NPU_REDUCE_MAX, l.in())},
                                saturating(kType, 32767, Scaling::twice_rounded(factor))));
    const View sum = positive_sum(l, powers);
    const View zeros = i32(NPU_FN_COUNT_LEADING_ZEROS, {sum});
    // The sum as 1 + x, with 16 fractional bits, then x in the table's terms.
    const View x = i64(NPU_FN_SHIFT_RIGHT_ROUND, {i64(NPU_FN_SHIFT_LEFT, {sum, zeros}), 15},
                       saturating(kType, -(1 << 16) - (1 << 15)));
    i32.into(l.out(), NPU_FN_SHIFT_RIGHT_ROUND,
             {i32(NPU_FN_MUL, {powers, reciprocal(x)}), i32(NPU_FN_SUB, {31, zeros})},
             saturating(kType));
}

void lower_softmax(Lowering& l) {
    if (is_float(l.input().type)) {
        float_softmax(l);
    } else if (l.input().type == DataType::Int16) {
        softmax_int16(l);
    } else {
        softmax_8bit(l);
    }
}

}  // namespace

Lowerers softmax_lowerers() {
    return {{"softmax", lower_softmax}, {"log_softmax", lower_log_softmax}};
}

}  // namespace npu::umd
