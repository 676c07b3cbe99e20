// SPDX-License-Identifier: MIT
#pragma once

#include <array>
#include <cstdint>

#include "device/sim/stream/job.hpp"

namespace npu::sim {

// [begin, end), which is empty by default.
template <typename Address>
struct Span {
    Address begin = 0;
    Address end = 0;

    bool overlaps(const Span& other) const { return begin < other.end && other.begin < end; }
};

using SramSpan = Span<std::uint32_t>;

// All that a command may read and write.
struct Footprint {
    std::array<SramSpan, 7> sources{};
    SramSpan destination;
    Span<DeviceAddress> memory;
    std::uint64_t writes_memory = 0;  // a truth value that any bit pattern suits

    // Whether the order of the two commands matters.
    bool conflicts_with(const Footprint& other) const {
        return destination.overlaps(other.destination) || reads(other.destination) ||
               other.reads(destination) ||
               ((writes_memory != 0 || other.writes_memory != 0) && memory.overlaps(other.memory));
    }

private:
    bool reads(const SramSpan& span) const {
        for (const SramSpan& source : sources) {
            if (source.overlaps(span)) {
                return true;
            }
        }
        return false;
    }
};

}  // namespace npu::sim
