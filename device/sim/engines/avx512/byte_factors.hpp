// SPDX-License-Identifier: MIT
#pragma once

#include <hw/commands.h>

#include <cstdint>

#include "device/sim/engines/elements.hpp"

namespace npu::sim::avx512 {

inline bool multiplies_bytes(const npu_mac& mac) {
    return is_8_bit_integer(mac.input_type) && mac.accumulator_type == NPU_TYPE_I32 &&
           mac.weights.type != NPU_TYPE_I16;
}

// vpdpbusd multiplies unsigned inputs by signed weights. An operand of the other kind has its top
// bit flipped, which moves it and its zero point by 128. The zero points then come out of the sum,
// exactly, since int32 wraps:
//
//     sum((a - za) * (w - zw)) = sum(a * w) - zw * sum(a) - za * (sum(w) - K * zw)
//
// For a float command all four fields are zero.
struct ByteFactors {
    explicit ByteFactors(const npu_mac& mac)
        : input_flip(mac.input_type == NPU_TYPE_I8 ? 128 : 0),
          weight_flip(!is_float(mac.input_type) && mac.weights.type == NPU_TYPE_U8 ? 128 : 0),
          input_zero_point(mac.input_zero_point + input_flip),
          weight_zero_point(is_float(mac.input_type) ? 0 : mac.weights.zero_point - weight_flip) {}

    std::uint8_t input_flip;
    std::uint8_t weight_flip;
    std::int32_t input_zero_point;
    std::int32_t weight_zero_point;
};

}  // namespace npu::sim::avx512
