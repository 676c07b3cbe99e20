// SPDX-License-Identifier: MIT
// When a program's commands start and finish, by the device's own cycle model.
#pragma once

#include <npu_sim_timing.h>

#include <map>
#include <span>
#include <string>
#include <vector>

#include "umd/program/program.hpp"
#include "umd/runtime/backend.hpp"

namespace npu::umd {

struct Timeline {
    std::vector<npu_sim_timing> commands;  // up to the first that the device would refuse
    std::string failure;                   // why it would
    // The cycles of kernels' instructions, by their command's tag and then their address.
    std::map<std::uint32_t, std::map<std::uint32_t, std::uint64_t>> spent;
};

npu_cost_config costs_of(const DeviceInfo& device);

// These two run nothing, so they count no cycle of a kernel.
npu_sim_dry_outcome time_run(const Program& program, const DeviceInfo& device);
Timeline time_commands(const Program& program, const DeviceInfo& device);

// Runs the program on this thread, from its first state. An input that is left out or null is
// zeros.
Timeline observe_run(const Program& program, const DeviceInfo& device, std::uint64_t budget,
                     std::span<const void* const> inputs);

}  // namespace npu::umd
