// SPDX-License-Identifier: MIT
#include "device/sim/engines/avx2/patches.hpp"

#include <algorithm>

#include "device/sim/engines/workers.hpp"

NPU_AVX2_BEGIN
namespace npu::sim::avx2 {
namespace {

template <ElementType Type>
void widen_edge_window(const Widener<Type>& widener, const Convolution& conv, Sram sram,
                       std::uint32_t y, std::uint32_t x, std::byte* to) {
    const std::size_t tap_bytes = conv.input.channels * widener.kFactorSize;
    for (std::uint32_t i = 0; i < conv.window.height; ++i) {
        for (std::uint32_t j = 0; j < conv.window.width; ++j, to += tap_bytes) {
            const std::byte* pixel = sram.find_pixel(conv.input, tap_row(conv.window, y, i),
                                                     tap_column(conv.window, x, j));
            if (pixel != nullptr) {
                widener.widen(pixel, conv.input.channels, to);
            } else {
                zero_fill(to, tap_bytes);
            }
        }
    }
}

// `count` windows along a row, all wholly inside the input.
template <ElementType Type>
void widen_inner_windows(Widener<Type> widener, const Convolution& conv, const std::byte* corner,
                         std::size_t count, std::byte* to, std::size_t pitch) {
    const npu_window window = conv.window;
    const std::size_t row_step = std::size_t{conv.input.row_stride} * window.dilation_y;
    const std::size_t tap_step = std::size_t{conv.input.pixel_stride} * window.dilation_x;
    const std::size_t pixel_step = std::size_t{conv.input.pixel_stride} * window.stride_x;
    const bool taps_abut = tap_step == conv.input.channels * kSize<Type>;
    const std::size_t runs = taps_abut ? 1 : window.width;
    const std::size_t run = conv.input.channels * (taps_abut ? window.width : 1);

    for (std::size_t i = 0; i < window.height; ++i) {
        for (std::size_t j = 0; j < runs; ++j, to += run * widener.kFactorSize) {
            widener.widen(corner + i * row_step + j * tap_step, run, to, count, pixel_step, pitch);
        }
    }
}

template <ElementType Type>
void widen_windows(const Widener<Type>& widener, const Convolution& conv, Sram sram,
                   std::uint32_t pixel, std::uint32_t count, std::byte* to, std::size_t pitch) {
    const npu_window& window = conv.window;
    std::uint32_t y = pixel / conv.output.width;
    std::uint32_t x = pixel % conv.output.width;
    while (count > 0) {
        const std::int64_t top = tap_row(window, y, 0);
        const std::int64_t left = tap_column(window, x, 0);
        const std::int64_t below = conv.input.height - 1 - tap_row(window, y, window.height - 1);
        const std::int64_t right = conv.input.width - 1 - tap_column(window, x, window.width - 1);
        std::uint32_t done = 1;
        if (top >= 0 && left >= 0 && below >= 0 && right >= 0) {
            done = std::min<std::int64_t>(right / window.stride_x + 1,
                                          std::min(count, conv.output.width - x));
            widen_inner_windows(widener, conv, sram.pixel(conv.input, top, left), done, to, pitch);
        } else {
            widen_edge_window(widener, conv, sram, y, x, to);
        }
        to += done * pitch;
        count -= done;
        if (x += done; x == conv.output.width) {
            x = 0;
            ++y;
        }
    }
}

}  // namespace

std::size_t patch_pitch(const Convolution& conv) {
    const std::size_t bytes = steps_of(conv) * kStepBytes;
    if (conv.input.channels * factor_size(conv.mac) % kVectorBytes != 0) {
        return round_up(bytes, kVectorBytes) +
               kVectorBytes;  // with room for the last tap's rubbish
    }
    // Rows that are a large power of two apart would compete for the same sets of the cache.
    return bytes + (bytes % 1024 == 0 ? kCacheLine : 0);
}

void widen_patches(const Convolution& conv, Sram sram, std::uint32_t pixel, std::uint32_t count,
                   std::byte* to) {
    const npu_feature_map& input = conv.input;
    const npu_mac& mac = conv.mac;
    const std::size_t pitch = patch_pitch(conv);
    with_widener(mac.input_type, mac.input_zero_point, end_of(sram, input, mac.input_type),
                 [&](const auto& widener) {
                     if (conv.is_pointwise()) {
                         widener.widen(sram.pixel(input, 0, pixel), input.channels, to, count,
                                       input.pixel_stride, pitch);
                     } else {
                         widen_windows(widener, conv, sram, pixel, count, to, pitch);
                     }
                 });
    if (const std::size_t bytes = conv.depth() * factor_size(mac); bytes % kStepBytes != 0) {
        for (std::size_t row = 0; row < count; ++row) {
            write<std::int16_t>(to + row * pitch + bytes, 0);
        }
    }
}

}  // namespace npu::sim::avx2
NPU_AVX2_END
