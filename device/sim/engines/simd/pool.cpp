// SPDX-License-Identifier: MIT
// POOL.
#include <algorithm>

#include "device/sim/engines/simd/elements.hpp"
#include "device/sim/engines/simd/engines.hpp"
#include "device/sim/engines/simd/results.hpp"
#include "device/sim/engines/spec.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {
namespace {

constexpr std::uint64_t kTaskTaps = 64 << 10;

// Output pixels that follow each other in a row.
struct Segment {
    static constexpr std::uint32_t kLongest = 64;

    std::uint32_t y;
    std::uint32_t x;
    std::uint32_t count;
};

// The taps along one axis that fall inside the input.
struct Taps {
    std::uint32_t first;  // row or column of the input
    std::uint32_t count;
};

Taps taps_inside(std::int64_t first, std::int64_t count, std::int64_t dilation, std::int64_t size) {
    if (first < 0) {
        const auto skipped = static_cast<std::int64_t>(npu_divide_up(-first, dilation));
        first += skipped * dilation;
        count -= skipped;
    }
    if (count <= 0 || first >= size) {
        return {0, 0};
    }
    if (first + (count - 1) * dilation >= size) {
        count = static_cast<std::int64_t>(npu_divide_up(size - first, dilation));
    }
    return {static_cast<std::uint32_t>(first), static_cast<std::uint32_t>(count)};
}

// The part of one window that is inside the input, at one group of channels.
struct Window {
    template <typename Visit>
    [[gnu::always_inline]] void for_each_tap(Visit visit) const {
        for (std::size_t i = 0; i < rows; ++i) {
            for (std::size_t j = 0; j < columns; ++j) {
                visit(corner + i * row_step + j * column_step);
            }
        }
    }

    const std::byte* corner;
    std::size_t rows;
    std::size_t columns;
    std::size_t row_step;
    std::size_t column_step;
    const std::byte* end;  // of the input
};

template <ElementType Type>
using Number = std::conditional_t<kIsFloat<Type>, float, std::int32_t>;

template <ElementType Type>
Lanes maximum(const Window& window) {
    if constexpr (kSize<Type> == 1) {
        const hn::Full128<std::conditional_t<Type == NPU_TYPE_U8, std::uint8_t, std::int8_t>> d;
        auto best = hn::Set(d, Type == NPU_TYPE_U8 ? 0 : INT8_MIN);
        window.for_each_tap([&](const std::byte* tap) {
            best = hn::Max(load(d, Bounded<kLanes>(tap, window.end).data()), best);
        });
        return load16<Type>(reinterpret_cast<const std::byte*>(&best));
    } else {
        Lanes best = load16<Type>(window.corner, window.end);
        window.for_each_tap([&](const std::byte* tap) {
            const Lanes next = load16<Type>(tap, window.end);
            for (std::size_t p = 0; p < kParts; ++p) {
                best.part[p] = as<std::int32_t>(
                    greater(as<Number<Type>>(next.part[p]), as<Number<Type>>(best.part[p])));
            }
        });
        return best;
    }
}

template <ElementType Type>
Lanes mean(const Window& window) {
    using T = Number<Type>;
    Lanes sum = spread(0);
    window.for_each_tap([&](const std::byte* tap) {
        const Lanes next = load16<Type>(tap, window.end);
        for (std::size_t p = 0; p < kParts; ++p) {
            sum.part[p] = as<std::int32_t>(hn::Add(as<T>(sum.part[p]), as<T>(next.part[p])));
        }
    });
    const auto count = static_cast<std::int32_t>(window.rows * window.columns);
    Lanes result = sum;
    for (std::size_t i = 0; i < kLanes; ++i) {
        set_lane(&result, i, average(lane<T>(&result, i), count));
    }
    return result;
}

template <ElementType Type>
void pool_segment(const npu_cmd_pool& command, Sram sram, const ResultWriter& writer,
                  Segment segment) {
    const npu_feature_map& input = command.input;
    const npu_window& w = command.window;
    const Taps rows = taps_inside(tap_row(w, segment.y, 0), w.height, w.dilation_y, input.height);
    Taps columns[Segment::kLongest];
    for (std::uint32_t i = 0; i < segment.count; ++i) {
        columns[i] =
            taps_inside(tap_column(w, segment.x + i, 0), w.width, w.dilation_x, input.width);
    }
    Window window{.rows = rows.count,
                  .row_step = std::size_t{input.row_stride} * w.dilation_y,
                  .column_step = std::size_t{input.pixel_stride} * w.dilation_x,
                  .end = end_of(sram, input, Type)};

    const npu_feature_map& output = command.output;
    std::byte* first = sram.pixel(output, segment.y, segment.x);
    Lanes strip[Segment::kLongest];
    for (std::uint32_t channel = 0; channel < output.channels; channel += kLanes) {
        for (std::size_t i = 0; i < segment.count; ++i) {
            window.corner = sram.pixel(input, rows.first, columns[i].first) + channel * kSize<Type>;
            window.columns = columns[i].count;
            strip[i] = window.rows * window.columns == 0 ? spread(0)
                       : command.kind == NPU_POOL_MAX    ? maximum<Type>(window)
                                                         : mean<Type>(window);
        }
        writer.write({strip, segment.count},
                     {first + channel * size_of(command.result.type), output.pixel_stride,
                      std::min(output.channels - channel, kLanes)});
    }
}

}  // namespace

bool run(const npu_cmd_pool& command, Sram sram, Workers& workers) {
    const ResultWriter writer(command.result, is_float(command.input_type));
    const npu_feature_map& output = command.output;
    const std::uint64_t taps =
        round_up(output.channels, kLanes) * command.window.height * command.window.width;
    return with_lane_type(command.input_type, [&]<ElementType Type>(TypeTag<Type>) {
        workers.split(
            output.height * output.width, kTaskTaps / taps,
            [&](std::uint32_t pixel, std::uint32_t end) {
                while (pixel < end) {
                    const std::uint32_t x = pixel % output.width;
                    const std::uint32_t count =
                        std::min({end - pixel, output.width - x, Segment::kLongest});
                    pool_segment<Type>(command, sram, writer, {pixel / output.width, x, count});
                    pixel += count;
                }
            });
    });
}

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
