// SPDX-License-Identifier: MIT
// The element-wise functions on arrays. Each loop is the scalar definition, which the compiler
// vectorises for the instruction set of the function that it is inlined into.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "device/sim/engines/functions.hpp"

namespace npu::sim {

// Loops take their elements in groups of this many.
inline constexpr std::size_t kLoopGroup = 16;

// The arrays hold int32 or fp32, and the results overlap no operand.
using OperandArrays = std::array<const std::byte*, 3>;
using FunctionLoop = void (*)(const OperandArrays& operands, std::size_t groups,
                              std::byte* results);

template <typename T>
inline constexpr ElementType kComputeType = std::is_integral_v<T> ? NPU_TYPE_I32 : NPU_TYPE_F32;

template <typename T, unsigned Function>
[[gnu::always_inline]] inline void apply_to_arrays(OperandArrays operands, std::size_t groups,
                                                   std::byte* __restrict results) {
    constexpr unsigned kArity = arity(Function, kComputeType<T>);
    for (std::size_t i = 0; i < groups * kLoopGroup; ++i) {
        const T a = read<T>(operands[0] + i * sizeof(T));
        const T b = kArity > 1 ? read<T>(operands[1] + i * sizeof(T)) : 0;
        const T c = kArity > 2 ? read<T>(operands[2] + i * sizeof(T)) : 0;
        write(results + i * sizeof(T), apply(Function, a, b, c));
    }
}

// Compiled<T, Function>::loop is a FunctionLoop that calls apply_to_arrays.
template <template <typename, unsigned> typename Compiled>
class FunctionLoops {
public:
    static FunctionLoop find(unsigned function, ElementType compute_type) {
        constexpr std::make_integer_sequence<unsigned, kFunctionLimit> kAll;
        static constexpr auto kOnFloats = loops<float>(kAll);
        static constexpr auto kOnIntegers = loops<std::int32_t>(kAll);
        return (compute_type == NPU_TYPE_F32 ? kOnFloats : kOnIntegers)[function];
    }

private:
    template <typename T, unsigned Function>
    static constexpr FunctionLoop loop() {
        if constexpr (arity(Function, kComputeType<T>) != 0) {
            return Compiled<T, Function>::loop;
        } else {
            return nullptr;
        }
    }

    template <typename T, unsigned... Functions>
    static constexpr std::array<FunctionLoop, kFunctionLimit> loops(
        std::integer_sequence<unsigned, Functions...>) {
        return {loop<T, Functions>()...};
    }
};

}  // namespace npu::sim
