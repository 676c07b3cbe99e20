// SPDX-License-Identifier: MIT
// POOL.
#include <algorithm>

#include "device/sim/engines/avx2/avx2.hpp"
#include "device/sim/engines/avx2/pictures.hpp"
#include "device/sim/engines/functions.hpp"

NPU_AVX2_BEGIN
namespace npu::sim::avx2 {
namespace {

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
Lanes maximum(const Window& window) {
    if constexpr (kSize<Type> == 1) {
        __m128i best = _mm_set1_epi8(Type == NPU_TYPE_U8 ? 0 : INT8_MIN);
        window.for_each_tap([&](const std::byte* tap) {
            const __m128i next = load128(Bounded<kLanes>(tap, window.end).data());
            best = Type == NPU_TYPE_U8 ? _mm_max_epu8(next, best) : _mm_max_epi8(next, best);
        });
        const auto* bytes = reinterpret_cast<const std::byte*>(&best);
        return load16<Type>(bytes, bytes + sizeof best);
    } else {
        Lanes best = load16<Type>(window.corner, window.end);
        window.for_each_tap([&](const std::byte* tap) {
            const Lanes next = load16<Type>(tap, window.end);
            for (int h = 0; h < 2; ++h) {
                best.half[h] =
                    kIsFloat<Type>
                        ? as_bits(_mm256_max_ps(as_floats(next.half[h]), as_floats(best.half[h])))
                        : _mm256_max_epi32(next.half[h], best.half[h]);
            }
        });
        return best;
    }
}

template <ElementType Type>
Lanes mean(const Window& window) {
    using T = std::conditional_t<kIsFloat<Type>, float, std::int32_t>;
    Lanes sum{};
    window.for_each_tap([&](const std::byte* tap) {
        const Lanes next = load16<Type>(tap, window.end);
        for (int h = 0; h < 2; ++h) {
            sum.half[h] = kIsFloat<Type> ? as_bits(as_floats(sum.half[h]) + as_floats(next.half[h]))
                                         : _mm256_add_epi32(sum.half[h], next.half[h]);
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

    write_segment(sram, command.output, size_of(command.result.type), writer, segment,
                  [&](std::span<Lanes> strip, std::uint32_t channel) {
                      for (std::size_t i = 0; i < strip.size(); ++i) {
                          window.corner = sram.pixel(input, rows.first, columns[i].first) +
                                          channel * kSize<Type>;
                          window.columns = columns[i].count;
                          strip[i] = window.rows * window.columns == 0 ? Lanes{}
                                     : command.kind == NPU_POOL_MAX    ? maximum<Type>(window)
                                                                       : mean<Type>(window);
                      }
                  });
}

}  // namespace

bool run(const npu_cmd_pool& command, Sram sram, Workers& workers) {
    const ResultWriter writer(command.result, is_float(command.input_type));
    const std::uint64_t taps = std::uint64_t{command.window.height} * command.window.width;
    return with_lane_type(command.input_type, [&]<ElementType Type>(TypeTag<Type>) {
        for_each_segment(workers, command.output, taps, [&](Segment segment) {
            pool_segment<Type>(command, sram, writer, segment);
        });
    });
}

}  // namespace npu::sim::avx2
NPU_AVX2_END
