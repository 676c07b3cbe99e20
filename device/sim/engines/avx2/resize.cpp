// SPDX-License-Identifier: MIT
// RESIZE.
#include <bit>
#include <cstdlib>
#include <cstring>

#include "device/sim/engines/avx2/avx2.hpp"
#include "device/sim/engines/avx2/pictures.hpp"
#include "device/sim/engines/resize_taps.hpp"

NPU_AVX2_BEGIN
namespace npu::sim::avx2 {
namespace {

void copy_nearest(const npu_cmd_resize& command, Sram sram, Segment segment) {
    const std::byte* row =
        sram.at(command.input.address + row_tap(command, sram, segment.y).offset[0]);
    const std::size_t bytes = command.output.channels * size_of(command.type);
    for (std::uint32_t x = segment.x; x < segment.x + segment.count; ++x) {
        std::memcpy(sram.pixel(command.output, segment.y, x),
                    row + column_tap(command, sram, x).offset[0], bytes);
    }
}

// Whether NPU_RESIZE_FIXED's sum of 8-bit elements stays within 32 bits.
bool has_small_weights(Sram sram, std::uint32_t table, std::uint32_t entries) {
    for (std::uint32_t i = 0; i < entries; ++i) {
        const auto tap = sram.entry<npu_resize_tap>(table, i);
        if (std::llabs(tap.weight[0]) + std::llabs(tap.weight[1]) > 2048) {
            return false;
        }
    }
    return true;
}

template <ElementType Type, bool Fixed>
__m256i term(__m256i value, std::int32_t row_weight, std::int32_t column_weight) {
    if constexpr (Fixed) {
        return _mm256_mullo_epi32(value, _mm256_set1_epi32(row_weight * column_weight));
    } else {
        const __m256 x = kIsFloat<Type> ? as_floats(value) : _mm256_cvtepi32_ps(value);
        return as_bits(x * std::bit_cast<float>(row_weight) * std::bit_cast<float>(column_weight));
    }
}

template <ElementType Type, bool Fixed>
[[gnu::always_inline]] inline Lanes blend(const std::byte* input, const std::byte* end,
                                          const Tap& row, const Tap& column) {
    Lanes sum;
#pragma GCC unroll 4
    for (int corner = 0; corner < 4; ++corner) {
        const int i = corner % 2;
        const int j = corner / 2;
        const Lanes value = load16<Type>(input + row.offset[i] + column.offset[j], end);
        for (int h = 0; h < 2; ++h) {
            const __m256i next = term<Type, Fixed>(value.half[h], row.weight[i], column.weight[j]);
            sum.half[h] = corner == 0 ? next
                          : Fixed     ? _mm256_add_epi32(sum.half[h], next)
                                      : as_bits(as_floats(sum.half[h]) + as_floats(next));
        }
    }
    for (__m256i& half : sum.half) {
        if constexpr (Fixed) {
            const __m256i magnitude =
                _mm256_add_epi32(_mm256_abs_epi32(half), _mm256_set1_epi32(1 << 19));
            half = _mm256_sign_epi32(_mm256_srli_epi32(magnitude, 20), half);
        } else if constexpr (!kIsFloat<Type>) {
            half = as_bits(as_floats(half) + 0.5F);
        }
    }
    return sum;
}

template <ElementType Type, bool Fixed>
void resize_bilinear(const npu_cmd_resize& command, Sram sram, Workers& workers) {
    const ResultWriter writer(saturating(Type), !Fixed);
    for_each_segment(workers, command.output, 4, [&](Segment segment) {
        const Tap row = row_tap(command, sram, segment.y);
        Tap columns[Segment::kLongest];
        for (std::uint32_t i = 0; i < segment.count; ++i) {
            columns[i] = column_tap(command, sram, segment.x + i);
        }
        write_segment(sram, command.output, kSize<Type>, writer, segment,
                      [&](std::span<Lanes> strip, std::uint32_t channel) {
                          const std::byte* input =
                              sram.at(command.input.address + channel * kSize<Type>);
                          const std::byte* end = end_of(sram, command.input, Type);
                          for (std::size_t i = 0; i < strip.size(); ++i) {
                              strip[i] = blend<Type, Fixed>(input, end, row, columns[i]);
                          }
                      });
    });
}

}  // namespace

bool run(const npu_cmd_resize& command, Sram sram, Workers& workers) {
    if (command.mode == NPU_RESIZE_NEAREST) {
        for_each_segment(workers, command.output, 1,
                         [&](Segment segment) { copy_nearest(command, sram, segment); });
        return true;
    }
    if (command.mode == NPU_RESIZE_FLOAT) {
        return with_lane_type(command.type, [&]<ElementType Type>(TypeTag<Type>) {
            resize_bilinear<Type, false>(command, sram, workers);
        });
    }
    if (!is_8_bit_integer(command.type) ||
        !has_small_weights(sram, command.rows, command.output.height) ||
        !has_small_weights(sram, command.columns, command.output.width)) {
        return false;
    }
    command.type == NPU_TYPE_U8 ? resize_bilinear<NPU_TYPE_U8, true>(command, sram, workers)
                                : resize_bilinear<NPU_TYPE_I8, true>(command, sram, workers);
    return true;
}

}  // namespace npu::sim::avx2
NPU_AVX2_END
