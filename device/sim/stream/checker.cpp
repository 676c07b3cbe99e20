// SPDX-License-Identifier: MIT
#include "device/sim/stream/checker.hpp"

#include <hw/kernel_core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "device/sim/engines/dma.hpp"

namespace npu::sim {
namespace {

Int128 magnitude(Int128 value) {
    return value < 0 ? -value : value;
}

Span<Int128> span_of(const Layout& layout) {
    Span<Int128> span{layout.address, Int128{layout.address} + layout.run};
    for (const auto& [extent, stride] : layout.dimensions) {
        (stride < 0 ? span.begin : span.end) += stride * (extent - 1);
    }
    return span;
}

bool is_aligned(const Layout& layout) {
    std::uint64_t bits = layout.address;
    for (const auto& [extent, stride] : layout.dimensions) {
        bits |= extent > 1 ? static_cast<std::uint64_t>(stride) : 0;
    }
    return bits % layout.alignment == 0;
}

// Whether each stride steps over all that the others no larger than it cover.
bool nests(const Layout& layout) {
    for (const Layout::Dimension& outer : layout.dimensions) {
        if (outer.extent == 1) {
            continue;
        }
        Int128 covered = layout.run;
        for (const Layout::Dimension& inner : layout.dimensions) {
            if (&inner != &outer && magnitude(inner.stride) <= magnitude(outer.stride)) {
                covered += magnitude(inner.stride) * (inner.extent - 1);
            }
        }
        if (magnitude(outer.stride) < covered) {
            return false;
        }
    }
    return true;
}

}  // namespace

void require_work(std::initializer_list<std::uint64_t> factors, std::uint64_t limit) {
    std::uint64_t work = 1;
    for (const std::uint64_t factor : factors) {
        require(factor != 0);
        if (__builtin_mul_overflow(work, factor, &work)) {
            work = UINT64_MAX;
        }
    }
    if (work > limit) {
        throw Fault{NPU_FAULT_WORK_LIMIT, work};
    }
}

void require_scale(std::uint8_t rounding, npu_scale scale) {
    switch (rounding) {
    case NPU_ROUND_NONE: return require_zero(scale);
    case NPU_ROUND_SINGLE:
    case NPU_ROUND_DOUBLE:
        return require(scale.fixed.multiplier >= 0 && scale.fixed.left_shift <= 31 &&
                       scale.fixed.right_shift <= 31 && scale.fixed.reserved == 0);
    case NPU_ROUND_FP64: return require(std::isfinite(std::bit_cast<double>(scale)));
    default: return require(false);
    }
}

void require_result(const npu_result& result, bool of_float_value) {
    require_zero(result.reserved);
    require_element_type(result.type);
    require_scale(result.rounding, result.scale);
    require(!of_float_value || result.rounding == NPU_ROUND_NONE);
    if (is_float(result.type)) {
        require(result.zero_point == 0 && float_field(result.min) <= float_field(result.max));
    } else {
        require(result.min <= result.max);
    }
}

void require_window(const npu_window& window) {
    require(window.height != 0 && window.width != 0 && window.stride_y != 0 &&
            window.stride_x != 0 && window.dilation_y != 0 && window.dilation_x != 0);
}

Layout Layout::array(std::uint32_t address, std::uint64_t count, std::uint32_t element_size) {
    require(count != 0);
    return {address, count * element_size, element_size};
}

Layout Layout::of(const npu_feature_map& map, ElementType type) {
    require(map.height != 0 && map.width != 0);
    Layout layout = array(map.address, map.channels, size_of(type));
    layout.dimensions = {{{map.height, map.row_stride}, {map.width, map.pixel_stride}}};
    return layout;
}

Layout Layout::of(const npu_block& block, std::span<const std::uint32_t, NPU_DIMS> extent,
                  ElementType type) {
    Layout layout = array(block.address, 1, size_of(type));
    for (int d = 0; d < NPU_DIMS; ++d) {
        layout.dimensions[d] = {extent[d], block.stride[d]};
    }
    return layout;
}

Layout Layout::of(const npu_dma_operand& operand, const __u32 (&extent)[NPU_DIMS],
                  std::uint32_t run) {
    require_zero(operand.reserved);
    Layout layout{.address = operand.offset, .run = run, .alignment = 1, .region = operand.region};
    for (int d = 0; d < NPU_DIMS; ++d) {
        layout.dimensions[d] = {extent[d], operand.stride[d]};
    }
    return layout;
}

bool Layout::coincides_with(const Layout& other) const {
    return address == other.address && run == other.run &&
           std::ranges::equal(dimensions, other.dimensions, [](const auto& a, const auto& b) {
               return a.extent == b.extent && (a.extent == 1 || a.stride == b.stride);
           });
}

void OperandChecker::destination(const Layout& layout) {
    scattered_destination(layout);
    if (!nests(layout)) {
        throw Fault{NPU_FAULT_OVERLAP, layout.address};
    }
}

void OperandChecker::scattered_destination(const Layout& layout) {
    destination_address_ = layout.address;
    if (layout.region == NPU_REGION_SRAM) {
        footprint_.destination = in_sram(layout);
    } else {
        in_memory(layout, Access::Write);
    }
}

void OperandChecker::further_destination(const Layout& layout) {
    const SramSpan span = in_sram(layout);
    SramSpan& all = footprint_.destination;
    all = all.end == 0 ? span
                       : SramSpan{std::min(all.begin, span.begin), std::max(all.end, span.end)};
}

void OperandChecker::report_region(std::uint32_t index) {
    report_ = region_at(index);
    if (report_.size < sizeof(npu_kernel_report) || report_.size > UINT64_MAX - report_.address) {
        throw Fault{NPU_FAULT_REGION, index};
    }
}

void OperandChecker::source(const Layout& layout, bool may_be_destination) {
    if (layout.region != NPU_REGION_SRAM) {
        return in_memory(layout, Access::Read);
    }
    const SramSpan span = in_sram(layout);
    if (span.overlaps(footprint_.destination) && !may_be_destination) {
        throw Fault{NPU_FAULT_OVERLAP, destination_address_};
    }
    // Sources beyond the last slot share it.
    if (SramSpan& last = footprint_.sources.back(); sources_ == footprint_.sources.size()) {
        last = {std::min(last.begin, span.begin), std::max(last.end, span.end)};
    } else {
        footprint_.sources[sources_++] = span;
    }
}

SramSpan OperandChecker::in_sram(const Layout& layout) const {
    require(is_aligned(layout));
    const auto [begin, end] = span_of(layout);
    if (begin < 0 || end > sram_size_) {
        throw Fault{NPU_FAULT_SRAM, static_cast<std::uint64_t>(begin < 0 ? begin : end - 1)};
    }
    return {static_cast<std::uint32_t>(begin), static_cast<std::uint32_t>(end)};
}

npu_region OperandChecker::region_at(std::uint32_t index) const {
    if (index >= std::min<std::uint32_t>(job_.region_count, NPU_MAX_REGIONS)) {
        throw Fault{NPU_FAULT_REGION, index};
    }
    npu_region region{};
    read_memory(memory_, job_.regions + index * sizeof region,
                std::as_writable_bytes(std::span(&region, 1)));
    return region;
}

void OperandChecker::in_memory(const Layout& layout, Access access) {
    const npu_region region = region_at(layout.region);
    const auto [begin, end] = span_of(layout);
    if (begin < 0 || end > region.size || region.address + end > UINT64_MAX) {
        throw Fault{NPU_FAULT_REGION, layout.region};
    }
    region_ = region.address;
    footprint_.memory = {region_ + static_cast<DeviceAddress>(begin),
                         region_ + static_cast<DeviceAddress>(end)};
    footprint_.writes_memory = access == Access::Write;
}

}  // namespace npu::sim
