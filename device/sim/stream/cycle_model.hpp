// SPDX-License-Identifier: MIT
// When a job's commands would start and finish in silicon.
//
// Commands issue in order, each to the queue of its engine. An engine runs its queue in order, and
// a command also waits for every earlier one whose footprint conflicts with its own.
#pragma once

#include <hw/command_cost.h>

#include <cstdint>

#include "device/sim/stream/command.hpp"
#include "device/sim/stream/footprint.hpp"
#include "device/sim/stream/job.hpp"

namespace npu::sim {

enum class Engine { None, Dma, Mac, Vector, Cores };

// A command's place on the job's timeline, in cycles.
struct Slot {
    Engine engine;
    npu_cost cost;
    std::uint64_t issued;
    std::uint64_t start;
    std::uint64_t finish;
};

// Saturates.
inline std::uint64_t after(std::uint64_t time, std::uint64_t delay) {
    return time > UINT64_MAX - delay ? UINT64_MAX : time + delay;
}

// The command is valid, and comes from the stream or, at the cycle `now`, from a kernel. The slot
// of a launch ends where its cores start.
Slot schedule(const JobContext& job, const npu_cost_config& config, const Command& command,
              const Footprint& footprint, std::uint64_t now = 0);

// Enters a command that has run in the job's pipeline and counters.
void retire(JobContext& job, const Slot& slot, const Footprint& footprint);

}  // namespace npu::sim
