// SPDX-License-Identifier: MIT
// Each loop is the scalar definition, which the compiler vectorises.
#include "device/sim/engines/simd/function_loops.hpp"

#include <array>
#include <type_traits>
#include <utility>

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {
namespace {

template <typename T>
constexpr ElementType kComputeType = std::is_integral_v<T> ? NPU_TYPE_I32 : NPU_TYPE_F32;

template <typename T, unsigned Function>
void apply_to_groups(const Source& a, const Source& b, const Source& c, Groups groups,
                     std::byte* __restrict results) {
    constexpr unsigned kArity = arity(Function, kComputeType<T>);
    for (std::ptrdiff_t row = 0; row < groups.rows; ++row) {
        for (std::ptrdiff_t group = 0; group < groups.in_a_row; ++group, results += sizeof(Lanes)) {
            // Unrolled first, the loop would not be vectorised.
            NPU_UNROLL(1)
            for (std::size_t at = 0; at < sizeof(Lanes); at += sizeof(T)) {
                const T x = read<T>(a.data + row * a.row_step + group * a.step + at);
                const T y =
                    kArity > 1 ? read<T>(b.data + row * b.row_step + group * b.step + at) : 0;
                const T z =
                    kArity > 2 ? read<T>(c.data + row * c.row_step + group * c.step + at) : 0;
                write(results + at, apply(Function, x, y, z));
            }
        }
    }
}

template <typename T, unsigned Function>
constexpr FunctionLoop loop() {
    if constexpr (arity(Function, kComputeType<T>) != 0) {
        return apply_to_groups<T, Function>;
    } else {
        return nullptr;
    }
}

template <typename T, unsigned... Functions>
constexpr std::array<FunctionLoop, kFunctionLimit> loops(
    std::integer_sequence<unsigned, Functions...>) {
    return {loop<T, Functions>()...};
}

}  // namespace

FunctionLoop find_loop(unsigned function, ElementType compute_type) {
    constexpr std::make_integer_sequence<unsigned, kFunctionLimit> kAll;
    static constexpr auto kOnFloats = loops<float>(kAll);
    static constexpr auto kOnIntegers = loops<std::int32_t>(kAll);
    return (compute_type == NPU_TYPE_F32 ? kOnFloats : kOnIntegers)[function];
}

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
