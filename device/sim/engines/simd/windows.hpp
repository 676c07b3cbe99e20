// SPDX-License-Identifier: MIT
// A convolution's input as the rows of a matrix product.
#pragma once

#include <cstddef>
#include <cstdint>

#include "device/sim/engines/convolution.hpp"
#include "device/sim/engines/simd/factors.hpp"
#include "device/sim/engines/simd/rectangles.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {

// The factors of one window lie in runs of equal length, each of which takes whole steps.
struct Runs {
    std::size_t steps_of_one() const { return npu_divide_up(bytes, NPU_LANE_BYTES); }
    std::size_t steps() const { return count * steps_of_one(); }

    std::size_t count;
    std::size_t bytes;
};

// The multipliers read windows where they lie in SRAM if they can. Otherwise the input under a
// rectangle of the output is first copied to a patch, converted and with its padding. Where large
// strides or dilations would leave most of that unread, the patch holds each window apart instead.
class Windows {
public:
    Windows(const Convolution& conv, Sram sram, const Rectangles& rectangles);

    const Runs& runs() const { return runs_; }
    // What the largest rectangle needs; possibly far more than there is.
    Int128 patch_bytes() const { return patch_bytes_ + sizeof(Lanes); }

    // Where each step lies in a window.
    void find_offsets(std::uint32_t* offsets) const;
    // Where the window of each pixel of a rectangle starts.
    void find_windows(const Rectangle& rectangle, std::byte* patch,
                      const std::byte** windows) const;
    // What the weights' zero point adds to the sums of each of `count` windows.
    void find_starts(const std::byte* const* windows, std::size_t count,
                     const std::uint32_t* offsets, std::int32_t* starts) const;

private:
    void fill_patch(const Rectangle& rectangle, std::byte* patch) const;
    void copy_windows(const Rectangle& rectangle, std::byte* patch) const;
    void convert(const std::byte* from, std::size_t pixels, std::size_t stride, std::byte* to,
                 std::size_t pitch) const;

    const Convolution& conv_;
    Sram sram_;
    QuadOffsets offsets_;
    std::size_t pixel_bytes_;  // of factors
    bool in_place_;
    bool apart_ = false;
    std::size_t pixel_pitch_;
    std::size_t row_pitch_;
    Int128 patch_bytes_ = 0;
    Runs runs_;
};

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
