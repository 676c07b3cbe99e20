// SPDX-License-Identifier: MIT
#include "umd/compiler/lower/quantized_functions.hpp"

#include <gemmlowp/fixedpoint/fixedpoint.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "umd/compiler/lower/requantize.hpp"

namespace npu::umd {
namespace {

using gemmlowp::FixedPoint;

template <typename Real>
std::int64_t to_integer(Real value) {
    return std::isnan(value) ? 0 : std::llround(std::clamp<Real>(value, -0x1p31, 0x1p31));
}

std::int16_t saturate16(std::int64_t value) {
    return static_cast<std::int16_t>(std::clamp<std::int64_t>(value, -32768, 32767));
}

// Each sample is moved by half the error that interpolation would make at its segment's middle.
template <typename Real, typename Function>
StoredFunction interpolated(Real input_scale, std::int32_t zero_point, Real output_scale,
                            const Function& function) {
    constexpr int kSegments = 512;
    const Real first = input_scale * static_cast<Real>(-32768 - zero_point);
    const Real last = input_scale * static_cast<Real>(32767 - zero_point);
    const Real step = (last - first) / kSegments;
    const Real to_stored = 65536 / (output_scale * 32767 - output_scale * -32768);
    const auto at = [&](Real x) { return function(x) * to_stored; };

    std::array<std::int16_t, kSegments + 1> samples{};
    for (int i = 0; i < kSegments; ++i) {
        const Real x = first + static_cast<Real>(i) * step;
        const Real here = std::round(at(x));
        const Real chord = std::round((at(first + static_cast<Real>(i + 1) * step) + here) / 2);
        const Real error = chord - std::round(at(x + step / 2));
        samples[i] = saturate16(to_integer(here - std::round(error / 2)));
    }
    samples[kSegments] = saturate16(to_integer(at(last)));
    return [samples](std::int32_t x) {
        const int segment = (x + 32768) >> 7;
        const auto rise = static_cast<std::int16_t>(samples[segment + 1] - samples[segment]);
        return static_cast<std::int16_t>(samples[segment] + ((rise * (x & 127) + 64) >> 7));
    };
}

// The logistic function at steps of 1/24, in 16 fractional bits, corrected as above.
const std::array<std::int64_t, 256>& logistic_samples() {
    static const auto samples = [] {
        const auto at = [](double i) { return 65536 / (1 + std::exp(-i / 24)); };
        std::array<std::int64_t, 256> result{};
        for (int i = 0; i < 255; ++i) {
            result[i] = std::llround(at(i) + (at(i + 0.5) - (at(i) + at(i + 1)) / 2) / 2);
        }
        result[255] = 65535;
        return result;
    }();
    return samples;
}

// Takes an int16 input to the scale 1 / (3 * 4096), on which the samples are indexed.
struct SampleScale {
    std::int64_t multiplier;
    int shift = 0;

    SampleScale(float scale, int most_doublings) {
        const float log2 = std::log(scale) * (1 / std::log(2.0F));
        const int doublings = 12 + static_cast<int>(std::round(log2));
        if (std::abs(log2 - std::round(log2)) < 1e-3F && doublings >= 0 &&
            doublings <= most_doublings) {
            multiplier = 3 << doublings;
            return;
        }
        double factor = scale * 4096.0 * 3.0;
        for (; factor <= 32767.0 / 2 && shift <= 30; ++shift) {
            factor *= 2;
        }
        multiplier = static_cast<std::int64_t>(factor);
    }

    std::int64_t operator()(std::int32_t x) const {
        return (x * multiplier + (std::int64_t{1} << shift >> 1)) >> shift;
    }
};

// The samples at magnitude / 2^bits, with `bits` more fractional bits; `beyond` past their end.
std::int64_t logistic_between_samples(std::int64_t magnitude, int bits, std::int64_t beyond) {
    const std::int64_t i = magnitude >> bits;
    if (i >= 255) {
        return beyond;
    }
    const auto& samples = logistic_samples();
    return (samples[i] << bits) + (magnitude - (i << bits)) * (samples[i + 1] - samples[i]);
}

std::int16_t fraction16(const Multiplier& multiplier) {
    return saturate16((std::int64_t{multiplier.fraction} + (1 << 15)) >> 16);
}

// 1 / sqrt(x) by five Newton steps on x brought into [0.25, 1), for 0 < x < 2^27.
Multiplier inverse_sqrt(std::int32_t x) {
    if (x == 1) {
        return {std::numeric_limits<std::int32_t>::max(), 0};
    }
    using Q3 = FixedPoint<std::int32_t, 3>;
    const int pairs = (std::countl_zero(static_cast<std::uint32_t>(x)) - 1) / 2 - 1;
    const Q3 half_x =
        gemmlowp::SaturatingRoundingMultiplyByPOT<-1>(Q3::FromRaw(x << 2 * pairs >> 1));
    Q3 root = Q3::One();
    for (int step = 0; step < 5; ++step) {
        root = gemmlowp::Rescale<3>(Q3::FromDouble(1.5) * root -
                                    half_x * gemmlowp::Rescale<3>(root * root * root));
    }
    const std::int32_t fraction = (root * FixedPoint<std::int32_t, 0>::FromDouble(M_SQRT1_2)).raw();
    return pairs > 11 ? Multiplier{fraction << (pairs - 11), 0} : Multiplier{fraction, pairs - 11};
}

template <int kIntegerBits>
std::int64_t tanh_of(std::int32_t x) {
    using Input = FixedPoint<std::int16_t, kIntegerBits>;
    return gemmlowp::tanh(Input::FromRaw(static_cast<std::int16_t>(x))).raw();
}

}  // namespace

StoredFunction sampled(const TensorInfo& input, const TensorInfo& output,
                       const std::function<float(float)>& function) {
    const Quantization in = input.quantization;
    const Quantization out = output.quantization;
    if (input.type == DataType::Int16) {
        return interpolated(in.scale(), 0, out.scale(), function);
    }
    return [=](std::int32_t x) {
        const float real = function(in.scale() * static_cast<float>(x - in.zero_point()));
        return to_integer(real * (1 / out.scale())) + out.zero_point();
    };
}

StoredFunction sampled_int16(double input_scale, std::int32_t input_zero_point, double output_scale,
                             double (*function)(double)) {
    return interpolated(input_scale, input_zero_point, output_scale, function);
}

StoredFunction logistic_int16(float input_scale) {
    return [rescale = SampleScale(input_scale, 0)](std::int32_t stored) {
        const std::int64_t x = rescale(stored);
        const std::int64_t upper = logistic_between_samples(std::abs(x), 9, 0x7fff << 10);
        return (x >= 0 ? upper + 512 : (1 << 25) - upper + 511) >> 10;
    };
}

// tanh(x) = 2 * logistic(2 * x) - 1.
StoredFunction tanh_int16(float input_scale) {
    return [rescale = SampleScale(input_scale, 1)](std::int32_t stored) {
        const std::int64_t x = rescale(stored);
        const std::int64_t upper =
            logistic_between_samples(std::abs(x), 8, 0xffff << 8) - (1 << 23);
        return (x >= 0 ? upper + 128 : 127 - upper) >> 8;
    };
}

// x * gate(x) in 16-bit fixed point, where the gate rises from 0 at x = -3 to 1 at x = 3.
StoredFunction hard_swish_8bit(const Quantization& input, const Quantization& output) {
    const float fine_scale = input.scale() / 128;
    const Multiplier to_output = Multiplier::of(fine_scale / output.scale());
    const Multiplier to_gate = Multiplier::of(fine_scale / (3.0F / 32768));
    return [=](std::int32_t stored) {
        const auto x = static_cast<std::int16_t>((stored - input.zero_point()) * 128);
        std::int32_t gate = x;
        if (to_gate.exponent > 0) {
            gate = saturate16(std::int64_t{gate} << (to_gate.exponent - 1));
        }
        gate = gemmlowp::SaturatingRoundingDoublingHighMul(saturate16(gate), fraction16(to_gate));
        gate = to_gate.exponent > 0 ? saturate16(2 * gate)
                                    : gemmlowp::RoundingDivideByPOT(gate, -to_gate.exponent);
        const std::int32_t scaled =
            gemmlowp::SaturatingRoundingDoublingHighMul(x, fraction16(to_output));
        const std::int32_t product = ((gate + 32768) >> 1) * scaled / 32768;
        return gemmlowp::RoundingDivideByPOT(product, std::max(-to_output.exponent, 0)) +
               output.zero_point();
    };
}

StoredFunction rsqrt_8bit(const Quantization& input, const Quantization& output) {
    constexpr int kFractionBits = 20;
    Multiplier to_output = Multiplier::of(1 / (std::sqrt(double{input.scale()}) * output.scale()));
    to_output.exponent -= kFractionBits;
    return [=](std::int32_t stored) -> std::int64_t {
        if (stored <= input.zero_point()) {
            return std::numeric_limits<std::int32_t>::max();
        }
        Multiplier root = inverse_sqrt(stored - input.zero_point());
        root.exponent += kFractionBits;
        return std::int64_t{to_output.apply(root.apply(1))} + output.zero_point();
    };
}

StoredFunction leaky_relu(const Quantization& input, const Quantization& output, float alpha) {
    const double input_scale = input.scale();
    const Multiplier positive = Multiplier::of(input_scale / output.scale());
    const Multiplier negative = Multiplier::of(input_scale * std::abs(alpha) / output.scale());
    return [=](std::int32_t stored) {
        const std::int32_t x = stored - input.zero_point();
        const std::int64_t value = (x >= 0 ? positive : negative).apply(x);
        return output.zero_point() + (x < 0 && alpha < 0 ? -value : value);
    };
}

StoredFunction fixed_point_logistic() {
    return [](std::int32_t x) {
        return gemmlowp::logistic(
                   FixedPoint<std::int16_t, 3>::FromRaw(static_cast<std::int16_t>(x)))
            .raw();
    };
}

StoredFunction fixed_point_tanh(int integer_bits) {
    constexpr std::array kByBits{tanh_of<0>, tanh_of<1>, tanh_of<2>, tanh_of<3>,
                                 tanh_of<4>, tanh_of<5>, tanh_of<6>};
    return kByBits.at(integer_bits);
}

StoredFunction softmax_numerator(double factor) {
    constexpr int kIntegerBits = 5;
    const Multiplier to_fixed = Multiplier::of(std::ldexp(factor, 31 - kIntegerBits));
    const double radius =
        std::ldexp((1 << kIntegerBits) - 1, 31 - kIntegerBits - to_fixed.exponent);
    return [=](std::int32_t distance) {
        using Exponent = FixedPoint<std::int32_t, kIntegerBits>;
        return distance > radius
                   ? 0
                   : gemmlowp::exp_on_negative_values(Exponent::FromRaw(to_fixed.apply(-distance)))
                         .raw();
    };
}

}  // namespace npu::umd
