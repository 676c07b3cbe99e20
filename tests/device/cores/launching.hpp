// SPDX-License-Identifier: MIT
// Launches of a few instructions, for a Rig.
#pragma once

#include <hw/kernel_core.h>

#include "tests/device/engines/rig.hpp"

namespace npu::test {

inline constexpr std::uint32_t kReportRegion = 1;
inline constexpr std::uint32_t kReportOffset = 128 << 10;
inline constexpr std::uint32_t kReportSize = sizeof(npu_kernel_report) + 16;

// Puts the code at the start of region 0, and gives a launch of it on one item.
inline npu_cmd_launch launch_of(Rig& rig, std::span<const std::byte> code) {
    std::memcpy(rig.memory.data.data(), code.data(), code.size());
    std::memset(&rig.memory.data[kReportOffset], 0, kReportSize);
    rig.memory.regions = {{PagedMemory::kData, kReportOffset},
                          {PagedMemory::kData + kReportOffset, kReportSize}};
    const auto size = static_cast<std::uint32_t>(code.size());
    return {.header = header<npu_cmd_launch>(NPU_OP_LAUNCH),
            .report = kReportRegion,
            .image = {.rom = NPU_KERNEL_ROM_BASE,
                      .code_size = size,
                      .rom_size = size,
                      .data = NPU_KERNEL_LOCAL_BASE + NPU_KERNEL_LOCAL_SIZE},
            .entry = NPU_KERNEL_ROM_BASE,
            .items = 1,
            .granule = 1,
            .cores = NPU_MAX_CORES};
}

inline npu_kernel_report report_of(const Rig& rig) {
    npu_kernel_report report{};
    std::memcpy(&report, &rig.memory.data[kReportOffset], sizeof report);
    return report;
}

}  // namespace npu::test
