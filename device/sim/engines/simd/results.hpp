// SPDX-License-Identifier: MIT
// Requantization: how lanes of computed values become elements.
#pragma once

#include <hw/commands.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "device/sim/engines/simd/lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {

// One for each lane.
using LaneScales = std::array<npu_scale, kLanes>;

inline LaneScales same_for_all_lanes(npu_scale scale) {
    LaneScales scales;
    scales.fill(scale);
    return scales;
}

// Scales int32 values in place. `scales` holds a union npu_scale for each lane.
void rescale(std::span<Lanes> values, std::uint8_t rounding, const std::byte* scales);

// The first `width` lanes of each Lanes go side by side, and the next Lanes `stride` bytes on.
struct Destination {
    std::byte* first;
    std::size_t stride;
    std::uint32_t width;
};

// What a result stage does to floats, before it rounds them to its type.
class FloatClamp {
public:
    explicit FloatClamp(const npu_result& result)
        : min_(all(float_field(result.min))), max_(all(float_field(result.max))) {}

    HWY_INLINE Floats operator()(Floats x) const {
        return with_plain_nans(lesser(max_, greater(min_, x)));
    }

private:
    Floats min_;
    Floats max_;
};

// Does what struct npu_result says.
class ResultWriter {
public:
    ResultWriter(const npu_result& result, bool of_floats);

    // These two spoil the values. `scales`, if given, stands in for the result's own, and `bias` is
    // added to floats.
    void write(std::span<Lanes> values, const Destination& to, const std::byte* scales = nullptr,
               const Lanes* bias = nullptr) const;
    void write_dense(Lanes* values, std::size_t count, std::byte* to) const;

private:
    void write_lane_by_lane(std::span<const Lanes> values, const Destination& to,
                            const std::byte* scales) const;
    void write_bytes(std::span<Lanes> values, const Destination& to, const std::byte* scales) const;
    void write_integers(std::span<const Lanes> values, const Destination& to) const;
    void write_floats(std::span<const Lanes> values, const Destination& to,
                      const Lanes* bias) const;

    npu_result result_;
    bool of_floats_;
    LaneScales scales_;
    // The clamp, as it applies before the zero point is added.
    std::int32_t low_;
    std::int32_t high_;
    bool in_vectors_;
    bool of_plain_bytes_;  // the clamp and the zero point are within an 8-bit type
};

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
