// SPDX-License-Identifier: MIT
#pragma once

#include <optional>
#include <string_view>

#include "device/sim/debug/faults.hpp"
#include "device/sim/stream/command_processor.hpp"

namespace npu::sim {

struct TraceConfig {
    bool commands = false;
    bool mailbox = false;
    bool firmware = false;
};

struct Config {
    EngineConfig engines{};
    TraceConfig trace;
    FaultPlan faults;
    std::optional<std::uint16_t> gdb_port;
};

// Reads "key=value,...", as <npu_sim.h> describes it, or throws std::invalid_argument.
Config parse_config(std::string_view text);

}  // namespace npu::sim
