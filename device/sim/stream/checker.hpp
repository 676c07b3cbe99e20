// SPDX-License-Identifier: MIT
// The rules that all commands share. Whatever breaks one throws a Fault.
#pragma once

#include <hw/commands.h>

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>

#include "device/sim/engines/spec.hpp"
#include "device/sim/stream/footprint.hpp"
#include "device/sim/stream/job.hpp"

namespace npu::sim {

inline void require(bool valid) {
    if (!valid) {
        throw Fault{NPU_FAULT_DESCRIPTOR, 0};
    }
}

inline void require_one_of(unsigned value, std::initializer_list<unsigned> choices) {
    bool found = false;
    for (const unsigned choice : choices) {
        found = found || value == choice;
    }
    require(found);
}

template <typename T>
void require_zero(const T& field) {
    for (const std::byte byte : std::as_bytes(std::span(&field, 1))) {
        require(byte == std::byte{0});
    }
}

// A type that fills whole bytes.
inline void require_element_type(ElementType type) {
    require(size_of(type) != 0);
}

// No factor is zero, and their product is within the limit.
void require_work(std::initializer_list<std::uint64_t> factors, std::uint64_t limit);
void require_scale(std::uint8_t rounding, npu_scale scale);
void require_result(const npu_result& result, bool of_float_value);
void require_window(const npu_window& window);

// A run of bytes at each position of a strided block.
struct Layout {
    struct Dimension {
        std::uint32_t extent = 1;
        Int128 stride = 0;
    };

    static Layout array(std::uint32_t address, std::uint64_t count, std::uint32_t element_size);
    static Layout of(const npu_feature_map& map, ElementType type);
    static Layout of(const npu_block& block, std::span<const std::uint32_t, NPU_DIMS> extent,
                     ElementType type);
    static Layout of(const npu_dma_operand& operand, const __u32 (&extent)[NPU_DIMS],
                     std::uint32_t run);

    // Whether the two put the same elements in the same places.
    bool coincides_with(const Layout& other) const;

    std::uint64_t address;
    std::uint64_t run;
    std::uint32_t alignment;
    std::array<Dimension, NPU_DIMS + 1> dimensions{};
    std::uint32_t region = NPU_REGION_SRAM;
};

// Checks where a command's operands lie, the destination first, and collects its footprint.
class OperandChecker {
public:
    OperandChecker(const JobContext& job, std::uint32_t sram_size, JobMemory& memory)
        : job_(job), sram_size_(sram_size), memory_(memory) {}

    void destination(const Layout& layout);
    // A destination in which bytes may be written twice.
    void scattered_destination(const Layout& layout);
    // One of several, which count as the span from the lowest to the highest.
    void further_destination(const Layout& layout);
    void source(const Layout& layout, bool may_be_destination = false);
    void report_region(std::uint32_t index);

    std::uint32_t stream_size() const { return job_.stream_size; }
    const Footprint& footprint() const { return footprint_; }
    // The address of the region that an operand named.
    DeviceAddress region() const { return region_; }
    const npu_region& report() const { return report_; }

private:
    SramSpan in_sram(const Layout& layout) const;
    npu_region region_at(std::uint32_t index) const;
    void in_memory(const Layout& layout, Access access);

    const JobContext& job_;
    std::uint32_t sram_size_;
    JobMemory& memory_;
    Footprint footprint_;
    unsigned sources_ = 0;
    std::uint64_t destination_address_ = 0;
    DeviceAddress region_ = 0;
    npu_region report_{};
};

}  // namespace npu::sim
