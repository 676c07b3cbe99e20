// SPDX-License-Identifier: MIT
#include "device/sim/engines/avx512/gemm_kernel.hpp"

#include <algorithm>
#include <array>
#include <utility>

NPU_AVX512_BEGIN
namespace npu::sim::avx512 {
namespace {

constexpr std::size_t kMostRows = 8;

// 24 accumulators leave registers for a step of each panel and of one row.
constexpr std::size_t most_rows(std::size_t panels) {
    return std::min(kMostRows, 24 / panels);
}

template <bool Floats, std::size_t Panels, std::size_t Rows>
[[gnu::always_inline]] inline void multiply_tile(const Product& product, std::size_t row,
                                                 Lanes* strip) {
    __m512i sums[Rows][Panels];
    const std::byte* rows[Rows];
    const Lanes* const starts = product.panel_starts;
    NPU_UNROLL(8)
    for (std::size_t r = 0; r < Rows; ++r) {
        rows[r] = product.rows[row + r];
        NPU_UNROLL(4)
        for (std::size_t p = 0; p < Panels; ++p) {
            sums[r][p] = starts == nullptr ? load(&strip[p * kStripRows + row + r])
                         : Floats
                             ? __m512i{}
                             : _mm512_add_epi32(load(&starts[p]),
                                                _mm512_set1_epi32(product.row_starts[row + r]));
        }
    }

    const std::size_t stride = product.panel_stride;
    const std::byte* panels = product.panels;
    const std::uint32_t* offset = product.offsets;
    const std::uint32_t* const end = offset + product.steps;
    do {
        __m512i weights[Panels];
        NPU_UNROLL(4)
        for (std::size_t p = 0; p < Panels; ++p) {
            weights[p] = load(panels + p * stride);
        }
        NPU_UNROLL(8)
        for (std::size_t r = 0; r < Rows; ++r) {
            const __m512i input = _mm512_set1_epi32(read<std::int32_t>(rows[r] + *offset));
            NPU_UNROLL(4)
            for (std::size_t p = 0; p < Panels; ++p) {
                sums[r][p] = multiply_add<Floats>(sums[r][p], input, weights[p]);
            }
        }
        panels += sizeof(Lanes);
    } while (++offset != end);

    NPU_UNROLL(8)
    for (std::size_t r = 0; r < Rows; ++r) {
        NPU_UNROLL(4)
        for (std::size_t p = 0; p < Panels; ++p) {
            store(&strip[p * kStripRows + row + r], sums[r][p]);
        }
    }
}

template <bool Floats, std::size_t Panels, std::size_t Rows>
void multiply_tiles(const Product& product, std::size_t row, std::size_t end, Lanes* strip) {
    if constexpr (Rows <= most_rows(Panels)) {
        for (; row < end; row += Rows) {
            multiply_tile<Floats, Panels, Rows>(product, row, strip);
        }
    }
}

using Kernel = void (*)(const Product& product, std::size_t row, std::size_t end, Lanes* strip);

template <bool Floats, std::size_t... Shapes>
constexpr std::array<Kernel, sizeof...(Shapes)> kernels_of(std::index_sequence<Shapes...>) {
    return {multiply_tiles<Floats, Shapes / kMostRows + 1, Shapes % kMostRows + 1>...};
}

template <bool Floats>
constexpr auto kKernels = kernels_of<Floats>(std::make_index_sequence<kStripPanels * kMostRows>{});

}  // namespace

void multiply_strip(Product product, bool floats, std::size_t rows, std::size_t panels,
                    Strip& strip) {
    // Tiles of two neighbouring heights, because a short one at the end would waste multipliers.
    const std::uint32_t tiles = npu_divide_up(rows, most_rows(panels));
    const std::size_t height = static_cast<std::uint32_t>(rows) / tiles;
    const std::size_t in_taller = (rows - height * tiles) * (height + 1);
    const Kernel* by_height =
        &(floats ? kKernels<true> : kKernels<false>)[(panels - 1) * kMostRows];
    if (in_taller != 0) {
        by_height[height](product, 0, in_taller, strip.data());
    }
    by_height[height - 1](product, in_taller, rows, strip.data());
}

}  // namespace npu::sim::avx512
NPU_AVX512_END
