// SPDX-License-Identifier: MIT
#pragma once

#include <string>

#include "device/sim/config.hpp"
#include "device/sim/host_bus.hpp"

namespace npu::sim {

// trace=mailbox and trace=firmware. It watches the core publish its counts in the shared buffer,
// as a bus analyser would, so it needs no help from the firmware.
class ProtocolTrace {
public:
    ProtocolTrace(const HostBus& bus, const TraceConfig& config) : bus_(bus), config_(config) {}

    void restart(BusAddress shared, std::uint32_t size);
    void observe_store(std::uint32_t offset, std::uint32_t value);

private:
    void trace_message(std::size_t ring_offset, std::uint32_t number) const;
    void trace_log(std::uint32_t head);

    const HostBus& bus_;
    TraceConfig config_;
    BusAddress shared_ = 0;
    bool has_protocol_ = false;  // the window is large enough for a struct npu_shared
    std::uint32_t log_position_ = 0;
    std::string line_;
};

}  // namespace npu::sim
