// SPDX-License-Identifier: MIT
// The steps of a CHAIN, at one position.
#pragma once

#include <hw/commands.h>

#include <array>
#include <bit>
#include <span>

#include "spec/functions.hpp"

namespace npu::spec {

// All of a chain's values, by their numbers.
template <typename T>
using ChainValues = std::array<T, NPU_CHAIN_VALUES>;

// Gives the last step's result. The operands and the constants are filled in.
template <typename T>
T take_steps(std::span<const npu_chain_step> steps, ChainValues<T>& values) {
    std::size_t next = NPU_CHAIN_FIRST_RESULT;
    for (const npu_chain_step& step : steps) {
        values[next++] = apply(step.function, values[step.value[0]], values[step.value[1]],
                               values[step.value[2]]);
    }
    return values[next - 1];
}

// The sum of a row, as the lanes take it.
class LaneSum {
public:
    void add(float value) { lanes_[count_++ % lanes_.size()] += value; }

    float total() const {
        auto sums = lanes_;
        for (std::size_t half = sums.size() / 2; half > 0; half /= 2) {
            for (std::size_t i = 0; i < half; ++i) {
                sums[i] += sums[i + half];
            }
        }
        return sums[0];
    }

private:
    std::array<float, NPU_SUM_LANES> lanes_{};
    std::size_t count_ = 0;
};

}  // namespace npu::spec
