// SPDX-License-Identifier: MIT
// The element-wise functions and the reductions, on single values.
#pragma once

#include <hw/commands.h>

#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>

#include "spec/arithmetic.hpp"
#include "spec/elements.hpp"
#include "spec/transcendental.hpp"

namespace npu::spec {

inline constexpr unsigned kFunctionLimit = NPU_FN_LOGISTIC + 1;

// How many operands a function takes, or 0 if the compute type lacks it.
constexpr unsigned arity(unsigned function, ElementType compute_type) {
    const bool on_floats = compute_type == NPU_TYPE_F32;
    switch (function) {
    case NPU_FN_MOVE:
    case NPU_FN_ABS:
    case NPU_FN_NEG: return 1;
    case NPU_FN_SELECT:
    case NPU_FN_CLAMP: return 3;
    case NPU_FN_MUL_Q31: return compute_type == NPU_TYPE_I32 ? 2 : 0;
    case NPU_FN_POW: return on_floats ? 2 : 0;
    case NPU_FN_LOGISTIC: return on_floats ? 1 : 0;
    case NPU_FN_COUNT_LEADING_ZEROS: return on_floats ? 0 : 1;
    default: break;
    }
    if (function < NPU_FN_SELECT) {
        return 2;
    }
    if (function >= NPU_FN_AND && function <= NPU_FN_SHIFT_RIGHT_ROUND) {
        return on_floats ? 0 : 2;
    }
    const bool rounded = function >= NPU_FN_SQRT && function <= NPU_FN_ROUND_AWAY;
    const bool approximated = function >= NPU_FN_EXP && function <= NPU_FN_COS;
    return on_floats && (rounded || approximated) ? 1 : 0;
}

template <std::integral T>
T divide(T a, T b) {
    return b == 0 ? 0 : b == -1 ? negate(a) : a / b;
}

template <std::integral T>
T remainder(T a, T b) {
    return b == 0 || b == -1 ? 0 : a % b;
}

// Whether a truncating division that left this remainder overshot the floor.
template <typename T>
bool above_floor(T remainder, T divisor) {
    return remainder != 0 && (remainder < 0) != (divisor < 0);
}

template <std::integral T>
[[gnu::always_inline]] inline T apply_to_type(unsigned function, T a, T b) {
    using Limits = std::numeric_limits<T>;
    const T count = std::clamp<T>(b, 0, Limits::digits);
    const auto shifted = static_cast<T>(static_cast<Modular<T>>(a) << count);
    switch (function) {
    case NPU_FN_DIV: return divide(a, b);
    case NPU_FN_FLOOR_DIV: return divide(a, b) - above_floor(remainder(a, b), b);
    case NPU_FN_FLOOR_MOD: return remainder(a, b) + (above_floor(remainder(a, b), b) ? b : 0);
    case NPU_FN_ABS: return a < 0 ? negate(a) : a;
    case NPU_FN_AND: return a & b;
    case NPU_FN_OR: return a | b;
    case NPU_FN_XOR: return a ^ b;
    case NPU_FN_SHIFT_LEFT: return shifted;
    case NPU_FN_SHIFT_LEFT_SAT:
        return shifted >> count == a ? shifted : a < 0 ? Limits::min() : Limits::max();
    case NPU_FN_SHIFT_RIGHT: return a >> count;
    case NPU_FN_SHIFT_RIGHT_ROUND: return shift_right_round(a, count);
    case NPU_FN_MUL_Q31: return multiply_q31(a, b);
    default: return std::countl_zero(static_cast<Modular<T>>(a));
    }
}

[[gnu::always_inline]] inline float apply_to_type(unsigned function, float a, float b) {
    switch (function) {
    case NPU_FN_DIV: return a / b;
    case NPU_FN_FLOOR_DIV: return std::floor(a / b);
    case NPU_FN_FLOOR_MOD: {
        const float rest = std::fmod(a, b);
        return above_floor(rest, b) ? rest + b : rest;
    }
    case NPU_FN_ABS: return std::fabs(a);
    case NPU_FN_SQRT: return std::sqrt(a);
    case NPU_FN_FLOOR: return std::floor(a);
    case NPU_FN_CEIL: return std::ceil(a);
    case NPU_FN_ROUND_EVEN: return std::nearbyint(a);
    case NPU_FN_ROUND_AWAY: return std::round(a);
    case NPU_FN_EXP: return transcendental::exp(a);
    case NPU_FN_LOG: return transcendental::log(a);
    case NPU_FN_LOGISTIC: return transcendental::logistic(a);
    case NPU_FN_TANH: return transcendental::tanh(a);
    case NPU_FN_ERF: return transcendental::erf(a);
    case NPU_FN_SIN: return transcendental::sin(a);
    case NPU_FN_POW: return transcendental::pow(a, b);
    default: return transcendental::cos(a);
    }
}

// The function exists for T. Inlined with a constant function, this is one case alone.
template <typename T>
[[gnu::always_inline]] inline T apply(unsigned function, T a, T b, T c) {
    switch (function) {
    case NPU_FN_MOVE: return a;
    case NPU_FN_ADD: return add(a, b);
    case NPU_FN_SUB: return subtract(a, b);
    case NPU_FN_MUL: return multiply(a, b);
    case NPU_FN_MIN: return a < b ? a : b;
    case NPU_FN_MAX: return a > b ? a : b;
    case NPU_FN_SQUARED_DIFF: return multiply(subtract(a, b), subtract(a, b));
    case NPU_FN_NEG: return negate(a);
    case NPU_FN_EQUAL: return a == b;
    case NPU_FN_NOT_EQUAL: return a != b;
    case NPU_FN_LESS: return a < b;
    case NPU_FN_LESS_EQUAL: return a <= b;
    case NPU_FN_SELECT: return a != 0 ? b : c;
    case NPU_FN_CLAMP: {
        const T raised = b > a ? b : a;
        return c < raised ? c : raised;
    }
    default: return apply_to_type(function, a, b);
    }
}

inline bool finds_index(unsigned reduction) {
    return reduction == NPU_REDUCE_ARG_MIN || reduction == NPU_REDUCE_ARG_MAX;
}

// Whether a search for the least or greatest element takes `next` in place of `best`.
template <typename T>
[[gnu::always_inline]] inline bool replaces(unsigned reduction, T best, T next) {
    const bool least = reduction == NPU_REDUCE_MIN || reduction == NPU_REDUCE_ARG_MIN;
    return least ? next < best : next > best;
}

template <typename T>
[[gnu::always_inline]] inline T fold(unsigned reduction, T so_far, T next) {
    switch (reduction) {
    case NPU_REDUCE_SUM: return add(so_far, next);
    case NPU_REDUCE_PRODUCT: return multiply(so_far, next);
    default: return replaces(reduction, so_far, next) ? next : so_far;
    }
}

// What a fold that does not resume holds before it takes its first element.
template <typename T>
T fold_start(unsigned reduction, T first) {
    return reduction == NPU_REDUCE_SUM ? 0 : reduction == NPU_REDUCE_PRODUCT ? 1 : first;
}

inline float average(float sum, std::int32_t count) {
    return sum / static_cast<float>(count);
}

inline std::int32_t average(std::int32_t sum, std::int32_t count) {
    const std::int64_t half = sum < 0 ? -(count / 2) : count / 2;
    return static_cast<std::int32_t>((sum + half) / count);
}

}  // namespace npu::spec
