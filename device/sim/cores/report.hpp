// SPDX-License-Identifier: MIT
#pragma once

#include <hw/commands.h>
#include <hw/kernel_core.h>

#include <span>

#include "device/sim/stream/job.hpp"

namespace npu::sim {

// A launch's report, in its client's memory. Both calls may throw a Fault.
class Report {
public:
    // The region holds at least a struct npu_kernel_report.
    Report(JobMemory& memory, const npu_region& region) : memory_(memory), region_(region) {}

    void print(std::span<const std::byte> text);
    // All but what concerns the text.
    void record(const npu_kernel_report& failure);

private:
    void write(std::uint64_t offset, std::span<const std::byte> bytes);

    JobMemory& memory_;
    npu_region region_;
};

}  // namespace npu::sim
