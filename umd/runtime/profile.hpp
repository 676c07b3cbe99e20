// SPDX-License-Identifier: MIT
// Shares the modelled cycles of one run among a program's layers.
#pragma once

#include <npu/npu.h>

#include <vector>

#include "umd/program/program.hpp"
#include "umd/runtime/backend.hpp"

namespace npu::umd {

struct LayerProfile {
    npu_node_profile figures{};  // all but the pointers and what the layer itself records
    std::vector<npu_busy_span> spans;
};

// An entry for each layer, and one more if some commands belong to none. Throws InvalidModel if the
// device would refuse a command.
std::vector<LayerProfile> profile(const Program& program, const DeviceInfo& device);

struct RunTime {
    std::uint64_t cycles;
    bool has_open_loop;  // which may take more passes than were timed
};

// Of a whole run, or of the part before the first command that the device would refuse.
RunTime time_run(const Program& program, const DeviceInfo& device);

}  // namespace npu::umd
