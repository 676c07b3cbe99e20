// SPDX-License-Identifier: MIT
#pragma once

#include <hw/mailbox.h>
#include <npu_sim.h>

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "umd/runtime/sim/bus.hpp"

namespace npu::umd {

// An instance of libnpu-sim as a driver sees it: registers, an interrupt and the mailbox.
// The caller serialises boot() and the use of the mailbox.
class Chip {
public:
    // `interrupt` runs on the device's thread, and may call receive() but nothing else here.
    Chip(Bus& bus, const std::string& config, std::span<const std::byte> firmware,
         std::function<void()> interrupt);

    std::uint32_t read(std::uint32_t offset) const;
    bool present() const;
    // While it is, it may stand still for any time.
    bool is_debugged() const;

    // Resets the device and starts the firmware. The caller must hold no lock that `interrupt`
    // takes. Returns the firmware's greeting.
    npu_msg_hello boot();

    // Returns false if the ring is damaged. The firmware looks at the next ring_doorbell().
    bool send(const npu_message& request);
    void ring_doorbell();
    npu_ring_result receive(npu_message& reply);

    void ping();
    bool answered_ping() const;

private:
    npu_sim_host host_callbacks();
    void write(std::uint32_t offset, std::uint32_t value);
    void write_address(std::uint32_t low_offset, std::uint64_t address);
    npu_msg_hello greet();
    npu_shared& shared() const { return *reinterpret_cast<npu_shared*>(window_.data()); }

    Bus& bus_;
    std::function<void()> interrupt_;
    BusMemory firmware_;
    BusMemory window_;
    std::uint32_t requests_sent_ = 0;
    std::uint32_t replies_taken_ = 0;
    std::uint32_t pings_ = 0;
    // Last, so that its thread stops before the memory above goes.
    std::unique_ptr<npu_sim, decltype(&npu_sim_destroy)> sim_;
};

}  // namespace npu::umd
