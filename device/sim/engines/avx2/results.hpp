// SPDX-License-Identifier: MIT
// Requantization: how lanes of computed values become elements.
#pragma once

#include <hw/commands.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "device/sim/engines/avx2/lanes.hpp"

NPU_AVX2_BEGIN
namespace npu::sim::avx2 {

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

// Does what struct npu_result says.
class ResultWriter {
public:
    ResultWriter(const npu_result& result, bool of_floats);

    // These two spoil the values. `scales`, if given, stands in for the result's own.
    void write(std::span<Lanes> values, const Destination& to,
               const std::byte* scales = nullptr) const;
    void write_dense(Lanes* values, std::size_t count, std::byte* to) const;

private:
    void write_lane_by_lane(std::span<const Lanes> values, const Destination& to,
                            const std::byte* scales) const;
    void write_bytes(std::span<Lanes> values, const Destination& to, const std::byte* scales) const;
    void write_integers(std::span<const Lanes> values, const Destination& to) const;
    void write_floats(std::span<const Lanes> values, const Destination& to) const;

    npu_result result_;
    bool of_floats_;
    LaneScales scales_;
    // The clamp, as it applies before the zero point is added.
    std::int32_t low_;
    std::int32_t high_;
    bool in_vectors_;
};

}  // namespace npu::sim::avx2
NPU_AVX2_END
