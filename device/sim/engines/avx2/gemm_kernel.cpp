// SPDX-License-Identifier: MIT
#include "device/sim/engines/avx2/gemm_kernel.hpp"

#include "device/sim/engines/avx2/factors.hpp"

NPU_AVX2_BEGIN
namespace npu::sim::avx2 {
namespace {

// Adds the products of one step of one row. Left to themselves, compilers start more of them than
// there are registers for, and spill. Both multiplies go ahead of the additions because Zen 3 then
// keeps its multipliers 7% busier.
template <bool Floats, int Halves>
[[gnu::always_inline]] inline void multiply_add(__m256i& low, __m256i& high, __m256i input,
                                                __m256i low_weights, __m256i high_weights) {
    __m256i product;
    if constexpr (Floats) {
        asm("vfmadd231ps %2, %1, %0" : "+x"(low) : "x"(input), "x"(low_weights));
        if constexpr (Halves == 2) {
            asm("vfmadd231ps %2, %1, %0" : "+x"(high) : "x"(input), "x"(high_weights));
        }
    } else if constexpr (Halves == 2) {
        asm("vpmaddwd %[low_weights], %[input], %[product]\n\t"
            "vpmaddwd %[high_weights], %[input], %[input]\n\t"
            "vpaddd %[product], %[low], %[low]\n\t"
            "vpaddd %[input], %[high], %[high]"
            : [low] "+x"(low), [high] "+x"(high), [input] "+&x"(input), [product] "=&x"(product)
            : [low_weights] "x"(low_weights), [high_weights] "x"(high_weights));
    } else {
        product = _mm256_madd_epi16(input, low_weights);
        asm("vpaddd %1, %0, %0" : "+x"(low) : "x"(product));
    }
}

// The accumulators of a tile, as nested members because gcc keeps an array of them on the stack.
template <bool Floats, int Halves, std::size_t Rows>
struct Tile {
    [[gnu::always_inline]] void load(const Lanes* from, std::size_t stride) {
        low = from->half[0];
        high = from->half[1];
        rest.load(from + stride, stride);
    }

    [[gnu::always_inline]] void step(const std::byte* row, std::size_t pitch, __m256i low_weights,
                                     __m256i high_weights) {
        const __m256i input = _mm256_set1_epi32(read<std::int32_t>(row));
        multiply_add<Floats, Halves>(low, high, input, low_weights, high_weights);
        rest.step(row + pitch, pitch, low_weights, high_weights);
    }

    [[gnu::always_inline]] void store(Lanes* to) const {
        to->half[0] = low;
        to->half[1] = high;
        rest.store(to + 1);
    }

    __m256i low;
    __m256i high;
    Tile<Floats, Halves, Rows - 1> rest;
};

template <bool Floats, int Halves>
struct Tile<Floats, Halves, 0> {
    void load(const Lanes*, std::size_t) {}
    void step(const std::byte*, std::size_t, __m256i, __m256i) {}
    void store(Lanes*) const {}
};

// Multiplies as many whole tiles as fit, and leaves the rest to smaller ones.
template <bool Floats, int Halves, std::size_t Rows>
[[gnu::noinline]] void multiply_tiles(const Product& product, const std::byte* rows,
                                      const Lanes* start, Lanes* strip, std::size_t count) {
    const std::size_t pitch = product.pitch;
    const std::byte* const panel = product.panel;
    const std::byte* const panel_end = panel + product.steps * sizeof(Lanes);
    for (; count >= Rows; count -= Rows, strip += Rows, rows += Rows * pitch) {
        Tile<Floats, Halves, Rows> tile;
        tile.load(start != nullptr ? start : strip, start != nullptr ? 0 : 1);
        const std::byte* row = rows;
        const std::byte* weights = panel;
        do {
            tile.step(row, pitch, load256(weights), load256(weights + kVectorBytes));
            row += kStepBytes;
            weights += sizeof(Lanes);
        } while (weights != panel_end);
        tile.store(strip);
    }
    if constexpr (Rows > 1) {
        if (count != 0) {
            multiply_tiles<Floats, Halves, Rows - 1>(product, rows, start, strip, count);
        }
    }
}

}  // namespace

void multiply_strip(const Product& product, const Lanes* start, std::span<Lanes> strip) {
    static constexpr decltype(&multiply_tiles<false, 2, kTileRows>) kKernels[2][2] = {
        {multiply_tiles<false, 2, kTileRows>, multiply_tiles<false, 1, kTileRows>},
        {multiply_tiles<true, 2, kTileRows>, multiply_tiles<true, 1, kTileRows>}};
    kKernels[product.floats][product.half_width](product, product.rows, start, strip.data(),
                                                 strip.size());
}

void multiply_wide_strip(Product product, std::span<Lanes> strip, std::span<WideLanes> sums) {
    const Lanes zero{};
    std::ranges::fill(sums, WideLanes{});
    for (std::size_t left = product.steps; left > 0; left -= product.steps) {
        product.steps = std::min(left, kExactSteps);
        multiply_strip(product, &zero, strip);
        for (std::size_t row = 0; row < strip.size(); ++row) {
            for (std::size_t i = 0; i < kLanes; ++i) {
                sums[row][i] += lane<std::int32_t>(&strip[row], i);
            }
        }
        product.rows += product.steps * kStepBytes;
        product.panel += product.steps * sizeof(Lanes);
    }
}

}  // namespace npu::sim::avx2
NPU_AVX2_END
