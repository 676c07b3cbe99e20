// SPDX-License-Identifier: MIT
// One element of a pooled or a resized picture.
#pragma once

#include <hw/commands.h>

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstring>

#include "spec/functions.hpp"
#include "spec/requantize.hpp"

namespace npu::spec {

// tap(i, j) gives the element in a row and column of the window, or null outside the picture.
template <typename Tap>
void write_pooled(std::byte* to, const npu_result& result, unsigned kind, ElementType type,
                  std::uint32_t height, std::uint32_t width, Tap tap) {
    const auto pool = [&]<typename T>(T so_far) {
        const unsigned reduction = kind == NPU_POOL_MAX ? NPU_REDUCE_MAX : NPU_REDUCE_SUM;
        std::int32_t taps = 0;
        for (std::uint32_t i = 0; i < height * width; ++i) {
            if (const std::byte* element = tap(i / width, i % width)) {
                const T next = read_as<T>(element, type);
                so_far = fold(reduction, taps++ == 0 ? fold_start(reduction, next) : so_far, next);
            }
        }
        write_result(to, result,
                     kind == NPU_POOL_AVERAGE && taps != 0 ? average(so_far, taps) : so_far);
    };
    is_float(type) ? pool(0.0F) : pool(std::int32_t{0});
}

// at(y, x) gives the input's element for an index of the row's and one of the column's.
template <typename At>
void write_resized(std::byte* to, unsigned mode, ElementType type, const npu_resize_tap& row,
                   const npu_resize_tap& column, At at) {
    const auto blend = [&]<typename T>(T) {
        const auto weight = [](std::int32_t field) {
            return std::floating_point<T> ? static_cast<T>(std::bit_cast<float>(field))
                                          : static_cast<T>(field);
        };
        const auto term = [&](int i, int j) {
            const std::byte* element = at(row.index[i], column.index[j]);
            const T value = is_float(type) ? read_as<T>(element, type)
                                           : static_cast<T>(read_integer(element, type));
            return multiply(multiply(value, weight(row.weight[i])), weight(column.weight[j]));
        };
        return add(add(add(term(0, 0), term(1, 0)), term(0, 1)), term(1, 1));
    };
    const auto write_saturated = [&](std::int64_t value) {
        write_integer(to, type, std::clamp(value, range_of(type).min, range_of(type).max));
    };
    constexpr std::int64_t kFractionBits = 20;
    if (mode == NPU_RESIZE_NEAREST) {
        std::memcpy(to, at(row.index[0], column.index[0]), size_of(type));
    } else if (mode == NPU_RESIZE_FIXED) {
        write_saturated(shift_right_round(blend(std::int64_t{}), kFractionBits));
    } else if (is_float(type)) {
        write_float(to, type, blend(0.0F));
    } else {
        write_saturated(truncate<std::int64_t>(blend(0.0F) + 0.5F));
    }
}

}  // namespace npu::spec
