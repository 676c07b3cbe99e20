// SPDX-License-Identifier: MIT
// What the operators' `fold` functions are made of.
#pragma once

#include "umd/graph/elements.hpp"
#include "umd/graph/operator.hpp"

namespace npu::umd {

// The elements at origin + position . strides, for each position of `shape` in row-major order.
SharedBytes pick(const Tensor& source, std::int64_t origin, Shape shape, Strides strides);
Tensor broadcast_to(Tensor source, const Shape& shape);

// An element-wise function of the first and the last input, on floats and on integers. Either may
// be null, and the second may give up. Sums and products only meet small integers, where no width
// wraps differently from another.
using OnReals = float (*)(float, float);
using OnIntegers = std::optional<std::int64_t> (*)(std::int64_t, std::int64_t);
decltype(Operator::fold) folding(OnReals on_reals, OnIntegers on_integers = nullptr);

template <typename Function>
float real_of(float a, float b) {
    return Function()(a, b);
}

template <typename Function>
std::optional<std::int64_t> integer_of(std::int64_t a, std::int64_t b) {
    return Function()(a, b);
}

template <typename Function>
std::optional<std::int64_t> if_small(std::int64_t a, std::int64_t b) {
    constexpr std::int64_t kLimit = std::int64_t{1} << 31;
    if (std::min(a, b) <= -kLimit || std::max(a, b) >= kLimit) {
        return {};
    }
    return Function()(a, b);
}

}  // namespace npu::umd
