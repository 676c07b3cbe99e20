// SPDX-License-Identifier: MIT
// The vector commands on feature maps: POOL and RESIZE.
#include "spec/pictures.hpp"

#include "device/sim/engines/scalar/scalar.hpp"
#include "device/sim/engines/spec.hpp"

namespace npu::sim::scalar {

void run(const npu_cmd_pool& command, Sram sram, Workers& workers) {
    const npu_result& result = command.result;
    const npu_window& window = command.window;
    const std::uint64_t taps = std::uint64_t{window.height} * window.width;
    for_each_element(workers, command.output, taps, [&](auto y, auto x, auto channel) {
        const auto tap = [&](std::uint32_t i, std::uint32_t j) -> const std::byte* {
            const std::byte* pixel =
                sram.find_pixel(command.input, tap_row(window, y, i), tap_column(window, x, j));
            return pixel != nullptr ? pixel + channel * size_of(command.input_type) : nullptr;
        };
        write_pooled(sram.pixel(command.output, y, x) + channel * size_of(result.type), result,
                     command.kind, command.input_type, window.height, window.width, tap);
    });
}

void run(const npu_cmd_resize& command, Sram sram, Workers& workers) {
    const npu_feature_map& input = command.input;
    for_each_element(workers, command.output, 4, [&](auto y, auto x, auto channel) {
        const std::size_t offset = channel * size_of(command.type);
        const auto at = [&](std::uint32_t row, std::uint32_t column) {
            return sram.pixel(input, resize_source(row, command.row_origin, input.height),
                              resize_source(column, command.column_origin, input.width)) +
                   offset;
        };
        write_resized(sram.pixel(command.output, y, x) + offset, command.mode, command.type,
                      sram.entry<npu_resize_tap>(command.rows, y),
                      sram.entry<npu_resize_tap>(command.columns, x), at);
    });
}

}  // namespace npu::sim::scalar
