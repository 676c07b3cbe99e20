// SPDX-License-Identifier: MIT
#pragma once

#include <optional>

#include "device/sim/debug/faults.hpp"
#include "device/sim/debug/protocol_trace.hpp"
#include "device/sim/host_bus.hpp"

namespace npu::sim {

// The control core's view of the host's shared buffer.
class Window {
public:
    Window(const HostBus& bus, FaultInjector& faults, const TraceConfig& trace)
        : bus_(bus), faults_(faults), trace_(bus, trace) {}

    void open(BusAddress base, std::uint32_t size);

    // As CoreBus, by offset in the window.
    std::optional<std::uint32_t> load(std::uint32_t offset, unsigned size) const;
    bool store(std::uint32_t offset, unsigned size, std::uint32_t value);

private:
    bool contains(std::uint32_t offset, unsigned size) const {
        return std::uint64_t{offset} + size <= size_;
    }

    const HostBus& bus_;
    FaultInjector& faults_;
    ProtocolTrace trace_;
    BusAddress base_ = 0;
    std::uint32_t size_ = 0;
};

}  // namespace npu::sim
