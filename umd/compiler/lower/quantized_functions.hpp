// SPDX-License-Identifier: MIT
// The stored output of an activation for each stored input, as LiteRT's reference kernels compute
// it. Results may lie outside the output's type, and are to be saturated.
#pragma once

#include <cstdint>
#include <functional>

#include "umd/graph/types.hpp"

namespace npu::umd {

using StoredFunction = std::function<std::int64_t(std::int32_t)>;

// 8-bit types round the real function. int16 interpolates between 513 samples of it.
StoredFunction sampled(const TensorInfo& input, const TensorInfo& output,
                       const std::function<float(float)>& function);

// The same interpolation, with the samples taken in double precision and a zero point of 0 for the
// output.
StoredFunction sampled_int16(double input_scale, std::int32_t input_zero_point, double output_scale,
                             double (*function)(double));

StoredFunction logistic_int16(float input_scale);
StoredFunction tanh_int16(float input_scale);
StoredFunction hard_swish_8bit(const Quantization& input, const Quantization& output);
StoredFunction rsqrt_8bit(const Quantization& input, const Quantization& output);
StoredFunction leaky_relu(const Quantization& input, const Quantization& output, float alpha);

// From a fixed-point int16 with this many integer bits, to one with none. These are an LSTM's.
StoredFunction fixed_point_logistic();  // 3 integer bits
StoredFunction fixed_point_tanh(int integer_bits);

// From how far a value lies below its row's maximum, to exp(-factor * distance) in 31 fractional
// bits.
StoredFunction softmax_numerator(double factor);

}  // namespace npu::umd
