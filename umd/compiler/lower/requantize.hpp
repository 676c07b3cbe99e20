// SPDX-License-Identifier: MIT
// Real scale factors and bounds in the device's terms, as LiteRT's reference kernels derive them.
#pragma once

#include <hw/commands.h>

#include <cstdint>

#include "umd/graph/graph.hpp"

namespace npu::umd {

// Factors are derived from scales in double precision.
inline double real_scale(const TensorInfo& tensor) {
    return tensor.quantization.scale();
}

// A factor that is not negative, as fraction / 2^31 * 2^exponent.
struct Multiplier {
    std::int32_t fraction = 0;
    int exponent = 0;

    static Multiplier of(double factor);
    // What NPU_ROUND_DOUBLE makes of x.
    std::int32_t apply(std::int32_t x) const;
};

struct Scaling {
    npu_rounding rounding = NPU_ROUND_NONE;
    npu_scale scale{};

    // The value is first shifted left by `headroom` bits.
    static Scaling twice_rounded(Multiplier multiplier, int headroom = 0);
    static Scaling twice_rounded(double factor, int headroom = 0) {
        return twice_rounded(Multiplier::of(factor), headroom);
    }
    // For 64-bit accumulators: the fraction is cut to 16 bits, and the product rounded once.
    static Scaling wide(double factor);
    static Scaling through_fp64(double factor);
};

// Scales, adds the zero point and saturates to an integer type.
npu_result saturating(DataType type, std::int32_t zero_point = 0, const Scaling& scaling = {});

// Stores an fp32 within bounds.
npu_result bounded_real(float low, float high);

// Stores into this tensor, kept within the real bounds that `min` and `max` give. Without bounds,
// an integer that is not quantized wraps.
npu_result result_for(const Tensor& output, const Attributes& attributes = {},
                      const Scaling& scaling = {});

// For a value that is 0 or 1. The tuned engines store floats as integers fast only within bounds.
inline npu_result flag_result() {
    return saturating(DataType::Bool);
}

}  // namespace npu::umd
