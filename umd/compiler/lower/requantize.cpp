// SPDX-License-Identifier: MIT
#include "umd/compiler/lower/requantize.hpp"

#include <gemmlowp/fixedpoint/fixedpoint.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "umd/compiler/plan/plan.hpp"

namespace npu::umd {
namespace {

npu_scale fixed_scale(std::int32_t fraction, int left_shift, int right_shift) {
    npu_scale scale{};
    scale.fixed.multiplier = fraction;
    scale.fixed.left_shift = static_cast<__u8>(std::clamp(left_shift, 0, 31));
    scale.fixed.right_shift = static_cast<__u8>(std::clamp(right_shift, 0, 31));
    return scale;
}

// A quantized bound is found in fp32, as in LiteRT. A plain integer's may need more bits than that.
std::int64_t stored_bound(double real, const Tensor& tensor) {
    const IntegerRange range = range_of(tensor.type);
    const Quantization& q = tensor.quantization;
    const double value =
        q.present()
            ? static_cast<double>(std::round(static_cast<float>(real) / q.scale())) + q.zero_point()
            : std::round(real);
    return value >= static_cast<double>(range.max)  ? range.max
           : value > static_cast<double>(range.min) ? static_cast<std::int64_t>(value)
                                                    : range.min;
}

}  // namespace

Multiplier Multiplier::of(double factor) {
    if (!(factor > 0)) {
        return {};
    }
    int exponent = 0;
    auto fraction =
        std::llround(std::ldexp(std::frexp(std::min(factor, 0x1p31 - 1), &exponent), 31));
    if (fraction == std::int64_t{1} << 31) {
        fraction /= 2;
        ++exponent;
    }
    return exponent < -31 ? Multiplier{}
                          : Multiplier{static_cast<std::int32_t>(fraction), exponent};
}

std::int32_t Multiplier::apply(std::int32_t x) const {
    const auto shifted =
        static_cast<std::int32_t>(static_cast<std::uint32_t>(x) << std::clamp(exponent, 0, 31));
    return gemmlowp::RoundingDivideByPOT(
        gemmlowp::SaturatingRoundingDoublingHighMul(shifted, fraction),
        std::clamp(-exponent, 0, 31));
}

Scaling Scaling::twice_rounded(Multiplier multiplier, int headroom) {
    return {NPU_ROUND_DOUBLE,
            fixed_scale(multiplier.fraction, headroom + std::max(multiplier.exponent, 0),
                        -multiplier.exponent)};
}

Scaling Scaling::wide(double factor) {
    const Multiplier full = Multiplier::of(factor);
    const auto cut =
        std::min<std::int64_t>((std::int64_t{full.fraction} + (1 << 15)) >> 16, 0x7fff);
    return {NPU_ROUND_SINGLE,
            fixed_scale(static_cast<std::int32_t>(cut << 16), full.exponent, -full.exponent)};
}

Scaling Scaling::through_fp64(double factor) {
    Scaling scaling{NPU_ROUND_FP64};
    scaling.scale.real = std::bit_cast<__u64>(factor);
    return scaling;
}

npu_result saturating(DataType type, std::int32_t zero_point, const Scaling& scaling) {
    return {.scale = scaling.scale,
            .min = range_of(type).min,
            .max = range_of(type).max,
            .zero_point = zero_point,
            .type = device_type(type),
            .rounding = static_cast<__u8>(scaling.rounding)};
}

npu_result bounded_real(float low, float high) {
    return {.min = std::bit_cast<std::uint32_t>(low),
            .max = std::bit_cast<std::uint32_t>(high),
            .type = NPU_TYPE_F32};
}

npu_result result_for(const Tensor& output, const Attributes& attributes, const Scaling& scaling) {
    const double low = attributes.real("min", -HUGE_VAL);
    const double high = attributes.real("max", HUGE_VAL);
    npu_result result = plain_result(output.type);
    if (is_float(output.type)) {
        result = bounded_real(static_cast<float>(low), static_cast<float>(high));
        result.type = device_type(output.type);
    } else if (output.quantization.present() || attributes.has("min") || attributes.has("max")) {
        result = saturating(output.type, output.quantization.zero_point(), scaling);
        result.min = stored_bound(low, output);
        result.max = stored_bound(high, output);
    }
    return result;
}

}  // namespace npu::umd
