// SPDX-License-Identifier: MIT
#include "device/sim/engines/simd/gemm_kernel.hpp"

#include <algorithm>
#include <array>
#include <utility>

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {
namespace {

constexpr std::size_t kMostVectors = kStripPanels * kParts;
// With so few rows, memory sets the pace, and is fastest if it is asked only for what is near.
constexpr std::size_t kFewRows = 3;
constexpr std::size_t kNearBytes = 2048;
constexpr std::size_t kMostRows = kIsAvx512 ? 8 : 6;

// The accumulators leave registers for a step of each panel and of one row.
constexpr std::size_t most_rows(std::size_t vectors) {
    return std::min(kMostRows, (HWY_TARGET == HWY_AVX2 ? 12 : 24) / vectors);
}

template <Factors Kind, std::size_t Vectors>
HWY_INLINE void multiply_row(Ints (&sums)[Vectors], Ints input, const Ints (&weights)[Vectors]) {
#if HWY_TARGET == HWY_AVX2
    // Both multiplies go ahead of the additions, because Zen 3 then keeps its multipliers 7%
    // busier.
    if constexpr (Kind == Factors::Pairs && Vectors == 2) {
        Ints product;
        asm("vpmaddwd %[low_weights], %[input], %[product]\n\t"
            "vpmaddwd %[high_weights], %[input], %[input]\n\t"
            "vpaddd %[product], %[low], %[low]\n\t"
            "vpaddd %[input], %[high], %[high]"
            : [low] "+x"(sums[0].raw), [high] "+x"(sums[1].raw), [input] "+&x"(input.raw),
              [product] "=&x"(product.raw)
            : [low_weights] "x"(weights[0].raw), [high_weights] "x"(weights[1].raw));
        return;
    }
#endif
    NPU_UNROLL(4)
    for (std::size_t v = 0; v < Vectors; ++v) {
        sums[v] = multiply_add<Kind>(sums[v], input, weights[v]);
    }
}

template <std::size_t Rows, std::size_t Vectors>
HWY_INLINE void write_floats(FloatOutput output, std::size_t row,
                             const Ints (&sums)[Rows][Vectors]) {
    const FloatClamp clamp(*output.result);
    const auto last = hn::FirstN(kOf<float>, output.last_lanes);
    NPU_UNROLL(8)
    for (std::size_t r = 0; r < Rows; ++r) {
        NPU_UNROLL(4)
        for (std::size_t v = 0; v < Vectors; ++v) {
            std::byte* to = output.first + (row + r) * output.stride + v * kVectorBytes;
            const Floats value = clamp(hn::Add(
                as<float>(sums[r][v]), as<float>(output.bias[v / kParts].part[v % kParts])));
            if (kIsAvx512 && v + 1 == Vectors) {
                hn::BlendedStore(value, last, kOf<float>, reinterpret_cast<float*>(to));
            } else {
                store(to, value);
            }
        }
    }
}

template <Factors Kind, std::size_t Vectors, std::size_t Rows>
HWY_INLINE void multiply_tile(const Product& product, std::size_t row, Lanes* strip) {
    Ints sums[Rows][Vectors];
    const std::byte* rows[Rows];
    const Lanes* const starts = product.panel_starts;
    NPU_UNROLL(8)
    for (std::size_t r = 0; r < Rows; ++r) {
        rows[r] = product.rows[row + r];
        NPU_UNROLL(4)
        for (std::size_t v = 0; v < Vectors; ++v) {
            sums[r][v] = starts == nullptr
                             ? strip[v / kParts * kStripRows + row + r].part[v % kParts]
                         : Kind == Factors::Singles ? all(0)
                         : Kind == Factors::Pairs   ? starts[v / kParts].part[v % kParts]
                                                    : hn::Add(starts[v / kParts].part[v % kParts],
                                                              all(product.row_starts[row + r]));
        }
    }
    const std::size_t stride = product.panel_stride;
    const std::byte* panels = product.panels;
    const std::uint32_t* offset = product.offsets;
    const std::uint32_t* const end = offset + product.steps;
    Prefetch ahead = *product.prefetch;
    do {
        if constexpr (Kind == Factors::Singles && Vectors == kMostVectors && Rows > kFewRows) {
            __builtin_prefetch(reinterpret_cast<const void*>(ahead.next), 0, 2);
            ahead.next += ahead.step;
        }
        Ints weights[Vectors];
        NPU_UNROLL(4)
        for (std::size_t v = 0; v < Vectors; ++v) {
            weights[v] = load(panels + v / kParts * stride + v % kParts * kVectorBytes);
            if (Kind == Factors::Singles && Rows <= kFewRows && v % kParts == 0) {
                __builtin_prefetch(panels + v / kParts * stride + kNearBytes, 0, 2);
            }
        }
        NPU_UNROLL(8)
        for (std::size_t r = 0; r < Rows; ++r) {
            multiply_row<Kind>(sums[r], all(read<std::int32_t>(rows[r] + *offset)), weights);
        }
        panels += sizeof(Lanes);
    } while (++offset != end);
    if constexpr (Kind == Factors::Singles) {
        product.prefetch->next = ahead.next;
        if (product.output != nullptr) {
            return write_floats(*product.output, row, sums);
        }
    }
    NPU_UNROLL(8)
    for (std::size_t r = 0; r < Rows; ++r) {
        NPU_UNROLL(4)
        for (std::size_t v = 0; v < Vectors; ++v) {
            strip[v / kParts * kStripRows + row + r].part[v % kParts] = sums[r][v];
        }
    }
}

template <Factors Kind, std::size_t Vectors, std::size_t Rows>
void multiply_tiles(const Product& product, std::size_t row, std::size_t end, Lanes* strip) {
    if constexpr (Rows <= most_rows(Vectors) && (Kind != Factors::Quads || kIsAvx512)) {
        for (; row < end; row += Rows) {
            multiply_tile<Kind, Vectors, Rows>(product, row, strip);
        }
    }
}

using Kernel = void (*)(const Product& product, std::size_t row, std::size_t end, Lanes* strip);

template <Factors Kind, std::size_t... Shapes>
constexpr std::array<Kernel, sizeof...(Shapes)> kernels_of(std::index_sequence<Shapes...>) {
    return {multiply_tiles<Kind, Shapes / kMostRows + 1, Shapes % kMostRows + 1>...};
}

template <Factors Kind>
constexpr auto kKernels = kernels_of<Kind>(std::make_index_sequence<kMostVectors * kMostRows>{});

}  // namespace

void multiply_strip(Product product, Factors factors, std::size_t rows, std::size_t channels,
                    Strip& strip) {
    const auto& kernels = factors == Factors::Singles ? kKernels<Factors::Singles>
                          : factors == Factors::Pairs ? kKernels<Factors::Pairs>
                                                      : kKernels<Factors::Quads>;
    const std::size_t vectors = npu_divide_up(channels, kVectorLanes);
    // Tiles of two neighbouring heights, because a short one at the end would waste multipliers.
    const std::uint32_t tiles = npu_divide_up(rows, most_rows(vectors));
    const std::size_t height = static_cast<std::uint32_t>(rows) / tiles;
    const std::size_t in_taller = (rows - height * tiles) * (height + 1);
    const Kernel* by_height = &kernels[(vectors - 1) * kMostRows];
    if (in_taller != 0) {
        by_height[height](product, 0, in_taller, strip.data());
    }
    by_height[height - 1](product, in_taller, rows, strip.data());
}

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
