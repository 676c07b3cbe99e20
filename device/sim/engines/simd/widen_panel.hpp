// SPDX-License-Identifier: MIT
// Weights as panels of factors: one Lanes for each step, with 16 output channels side by side.
#pragma once

#include <cstddef>
#include <cstdint>

#include "device/sim/engines/convolution.hpp"
#include "device/sim/engines/simd/factors.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {

// Panels are written in blocks of this many steps, of which the spare ones are never read.
inline constexpr std::size_t kStepBlock = 8;

// The factors are pairs or floats. After an odd number, the last pair ends in rubbish.
void widen_panel(const Convolution& conv, Sram sram, std::uint32_t batch, std::uint32_t panel,
                 Lanes* to);

// Whether each lane of the weights is packed signed codes that have one scale.
bool has_scaled_lanes(const Convolution& conv);
// For each block of k, the panel's scales and then its offsets, as fp32.
void widen_scales(const Convolution& conv, Sram sram, std::uint32_t panel, Lanes* to);

// One of the codes in each such lane.
template <int Bits>
HWY_INLINE Floats code_of(Ints lanes, std::size_t index) {
    const int below = static_cast<int>(index) * Bits;
#if HWY_TARGET == HWY_AVX3_DL
    if constexpr (Bits == 4) {
        const __m512 values =
            _mm512_setr_ps(0, 1, 2, 3, 4, 5, 6, 7, -8, -7, -6, -5, -4, -3, -2, -1);
        return Floats{_mm512_permutexvar_ps(hn::ShiftRightSame(lanes, below).raw, values)};
    }
#endif
    return hn::ConvertTo(kOf<float>,
                         hn::ShiftRight<32 - Bits>(hn::ShiftLeftSame(lanes, 32 - Bits - below)));
}

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
