// SPDX-License-Identifier: MIT
// The vector commands on feature maps: POOL and RESIZE.
#include <algorithm>
#include <bit>
#include <concepts>
#include <cstring>

#include "device/sim/engines/scalar/scalar.hpp"
#include "device/sim/engines/spec.hpp"

namespace npu::sim::scalar {
namespace {

template <typename T>
T pool_one(const npu_cmd_pool& command, Sram sram, std::uint32_t y, std::uint32_t x,
           std::uint32_t channel) {
    const npu_window& window = command.window;
    const unsigned reduction = command.kind == NPU_POOL_MAX ? NPU_REDUCE_MAX : NPU_REDUCE_SUM;
    T so_far = 0;
    std::int32_t taps = 0;
    for (std::uint32_t i = 0; i < window.height; ++i) {
        for (std::uint32_t j = 0; j < window.width; ++j) {
            const std::byte* pixel =
                sram.find_pixel(command.input, tap_row(window, y, i), tap_column(window, x, j));
            if (pixel != nullptr) {
                const T next =
                    read_as<T>(pixel + channel * size_of(command.input_type), command.input_type);
                so_far = fold(reduction, taps++ == 0 ? fold_start(reduction, next) : so_far, next);
            }
        }
    }
    return command.kind == NPU_POOL_AVERAGE && taps != 0 ? average(so_far, taps) : so_far;
}

// The four elements that one element of a resized picture is made from.
class Neighbours {
public:
    Neighbours(const npu_cmd_resize& command, Sram sram, std::uint32_t y, std::uint32_t x,
               std::uint32_t channel)
        : command_(command),
          sram_(sram),
          row_(sram.entry<npu_resize_tap>(command.rows, y)),
          column_(sram.entry<npu_resize_tap>(command.columns, x)),
          channel_(channel) {}

    const std::byte* at(int i, int j) const {
        const npu_feature_map& input = command_.input;
        return sram_.pixel(input, resize_source(row_.index[i], command_.row_origin, input.height),
                           resize_source(column_.index[j], command_.column_origin, input.width)) +
               channel_ * size_of(command_.type);
    }

    template <typename T>
    T blend() const {
        return add(add(add(term<T>(0, 0), term<T>(1, 0)), term<T>(0, 1)), term<T>(1, 1));
    }

private:
    template <typename T>
    static T weight(std::int32_t field) {
        if constexpr (std::floating_point<T>) {
            return std::bit_cast<float>(field);
        } else {
            return field;
        }
    }

    template <typename T>
    T term(int i, int j) const {
        const ElementType type = command_.type;
        const T value = is_float(type) ? read_as<T>(at(i, j), type)
                                       : static_cast<T>(read_integer(at(i, j), type));
        return multiply(multiply(value, weight<T>(row_.weight[i])), weight<T>(column_.weight[j]));
    }

    const npu_cmd_resize& command_;
    Sram sram_;
    npu_resize_tap row_;
    npu_resize_tap column_;
    std::uint32_t channel_;
};

void write_saturated(std::byte* to, ElementType type, std::int64_t value) {
    write_integer(to, type, std::clamp(value, range_of(type).min, range_of(type).max));
}

}  // namespace

void run(const npu_cmd_pool& command, Sram sram, Workers& workers) {
    const npu_result& result = command.result;
    const std::uint64_t taps = std::uint64_t{command.window.height} * command.window.width;
    for_each_element(workers, command.output, taps, [&](auto y, auto x, auto channel) {
        std::byte* to = sram.pixel(command.output, y, x) + channel * size_of(result.type);
        if (is_float(command.input_type)) {
            write_result(to, result, pool_one<float>(command, sram, y, x, channel));
        } else {
            write_result(to, result, pool_one<std::int32_t>(command, sram, y, x, channel));
        }
    });
}

void run(const npu_cmd_resize& command, Sram sram, Workers& workers) {
    constexpr std::int64_t kFractionBits = 20;
    const ElementType type = command.type;
    for_each_element(workers, command.output, 4, [&](auto y, auto x, auto channel) {
        const Neighbours neighbours(command, sram, y, x, channel);
        std::byte* to = sram.pixel(command.output, y, x) + channel * size_of(type);
        if (command.mode == NPU_RESIZE_NEAREST) {
            std::memcpy(to, neighbours.at(0, 0), size_of(type));
        } else if (command.mode == NPU_RESIZE_FIXED) {
            write_saturated(to, type,
                            shift_right_round(neighbours.blend<std::int64_t>(), kFractionBits));
        } else if (is_float(type)) {
            write_float(to, type, neighbours.blend<float>());
        } else {
            write_saturated(to, type, truncate<std::int64_t>(neighbours.blend<float>() + 0.5F));
        }
    });
}

}  // namespace npu::sim::scalar
