// SPDX-License-Identifier: MIT
#pragma once

#include <cstddef>
#include <span>

#include "umd/program/program.hpp"

namespace npu::umd {

// Runs a host operator. `regions` are host mappings of the job's regions, in the table's order.
void run_host_step(const HostStep& step, std::span<const std::span<std::byte>> regions);

}  // namespace npu::umd
