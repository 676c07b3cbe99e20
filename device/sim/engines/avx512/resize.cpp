// SPDX-License-Identifier: MIT
// RESIZE in fp32. When a picture grows, neighbouring outputs have the same four inputs, whose
// products with the row's weights are kept from one to the next.
#include <algorithm>
#include <bit>

#include "device/sim/engines/avx512/avx512.hpp"
#include "device/sim/engines/avx512/rectangles.hpp"
#include "device/sim/engines/avx512/results.hpp"
#include "device/sim/engines/resize_taps.hpp"

NPU_AVX512_BEGIN
namespace npu::sim::avx512 {
namespace {

constexpr std::size_t kTaskElements = 32 << 10;
constexpr std::size_t kMostColumns = (Scratch::kBytes - sizeof(Strip)) / sizeof(Tap);

template <ElementType Type>
__m512 load_floats(const std::byte* from, __mmask16 mask) {
    if constexpr (Type == NPU_TYPE_F32) {
        return _mm512_maskz_loadu_ps(mask, from);
    } else {
        const __m128i bytes = _mm_maskz_loadu_epi8(mask, from);
        return _mm512_cvtepi32_ps(Type == NPU_TYPE_U8 ? _mm512_cvtepu8_epi32(bytes)
                                                      : _mm512_cvtepi8_epi32(bytes));
    }
}

// One panel of `count` pixels of a row.
template <ElementType Type>
void blend(const std::byte* input, __mmask16 mask, Tap row, const Tap* column, std::size_t count,
           Lanes* to) {
    const Tap* const end = column + count;
    while (column != end) {
        const std::size_t left = column->offset[0];
        const std::size_t right = column->offset[1];
        __m512 corners[4];
        for (int i = 0; i < 4; ++i) {
            corners[i] =
                load_floats<Type>(input + row.offset[i % 2] + (i < 2 ? left : right), mask) *
                std::bit_cast<float>(row.weight[i % 2]);
        }
        do {
            const auto a = std::bit_cast<float>(column->weight[0]);
            const auto b = std::bit_cast<float>(column->weight[1]);
            const __m512 sum = corners[0] * a + corners[1] * a + corners[2] * b + corners[3] * b;
            store(to++, as_bits(Type == NPU_TYPE_F32 ? sum : sum + 0.5F));
        } while (++column != end && column->offset[0] == left && column->offset[1] == right);
    }
}

}  // namespace

bool run(const npu_cmd_resize& command, Sram sram, Workers& workers) {
    const npu_feature_map& output = command.output;
    if (command.mode != NPU_RESIZE_FLOAT || output.width > kMostColumns ||
        (command.type != NPU_TYPE_F32 && !is_8_bit_integer(command.type))) {
        return false;
    }
    const auto blend_panel = command.type == NPU_TYPE_F32  ? blend<NPU_TYPE_F32>
                             : command.type == NPU_TYPE_U8 ? blend<NPU_TYPE_U8>
                                                           : blend<NPU_TYPE_I8>;
    const std::size_t size = size_of(command.type);
    const ResultWriter writer(saturating(command.type), true);
    const Parts bands(output.height, kTaskElements / output.width / output.channels);

    workers.run(bands.count, [&](std::uint32_t band, Scratch scratch) {
        auto& strip = *reinterpret_cast<Strip*>(scratch.data);
        auto* columns = reinterpret_cast<Tap*>(&strip + 1);
        for (std::uint32_t x = 0; scratch.fresh && x < output.width; ++x) {
            columns[x] = column_tap(command, sram, x);
        }
        for (std::uint32_t y = bands.begin(band); y < bands.begin(band + 1); ++y) {
            const Tap row = row_tap(command, sram, y);
            for (std::size_t x = 0; x < output.width; x += kStripRows) {
                const std::size_t count = std::min(output.width - x, kStripRows);
                for (std::uint32_t channel = 0; channel < output.channels;) {
                    const std::uint32_t width =
                        std::min<std::uint32_t>(output.channels - channel, kStripPanels * kLanes);
                    for (std::size_t lane = 0; lane < width; lane += kLanes) {
                        blend_panel(sram.at(command.input.address + (channel + lane) * size),
                                    first(width - lane), row, columns + x, count,
                                    &strip[lane / kLanes * kStripRows]);
                    }
                    writer.write(
                        strip.data(), count,
                        {sram.pixel(output, y, x) + channel * size, output.pixel_stride, width});
                    channel += width;
                }
            }
        }
    });
    return true;
}

}  // namespace npu::sim::avx512
NPU_AVX512_END
