// SPDX-License-Identifier: MIT
// What a job's kernels have done, in the terms of their source.
#pragma once

#include <hw/commands.h>
#include <hw/kernel_core.h>

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "umd/graph/bytes.hpp"

namespace npu::umd {

// All that they printed, with nothing in it that would control a terminal.
std::string printed_text(std::span<const std::byte> report);

// Where a kernel of this file failed, and why. `fault` describes the job's own fault, which is the
// cause if a command or the budget was.
std::string describe_kernel_failure(const npu_kernel_report& report, const npu_cmd_launch& launch,
                                    const SharedBytes& elf, const std::string& fault);

struct LineProfile {
    std::string file;  // empty for code that has no line
    std::uint32_t line;
    std::uint64_t cycles;
};

// From the cycles of each instruction of a file, by its address. The hottest comes first.
std::vector<LineProfile> hottest_lines(const SharedBytes& elf,
                                       const std::map<std::uint32_t, std::uint64_t>& spent);

}  // namespace npu::umd
