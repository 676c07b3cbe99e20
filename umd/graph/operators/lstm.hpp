// SPDX-License-Identifier: MIT
// Where an `lstm` node keeps its operands.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>

namespace npu::umd::lstm {

// Weights and biases come in this order. Without its three tensors, the input gate is one minus the
// forget gate.
enum Gate : std::size_t { kForget, kCell, kOutput, kInput, kGates };

inline constexpr std::size_t kSequence = 0;
inline constexpr std::size_t kHiddenState = 1;
inline constexpr std::size_t kCellState = 2;

constexpr std::size_t input_weights(Gate gate) {
    return 3 + 3 * gate;
}
constexpr std::size_t recurrent_weights(Gate gate) {
    return input_weights(gate) + 1;
}
constexpr std::size_t bias(Gate gate) {
    return input_weights(gate) + 2;
}

inline constexpr std::size_t kProjectionWeights = input_weights(kGates);
inline constexpr std::size_t kProjectionBias = kProjectionWeights + 1;

constexpr std::size_t peephole(Gate gate) {
    return kProjectionBias + 1 + 2 * gate;
}
constexpr std::size_t norm_weights(Gate gate) {
    return peephole(gate) + 1;
}

// The attributes that give the step of each gate's sum, where that is normalised.
inline constexpr std::array<std::string_view, kGates> kSumScales{
    "forget_sum_scale", "cell_sum_scale", "output_sum_scale", "input_sum_scale"};

}  // namespace npu::umd::lstm
