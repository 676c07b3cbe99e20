// SPDX-License-Identifier: MIT
#pragma once

#include <hw/registers.h>

#include <mutex>
#include <optional>

#include "device/sim/control/core.hpp"
#include "device/sim/host_bus.hpp"
#include "device/sim/stream/command_processor.hpp"

namespace npu::sim {

struct ActiveJob {
    std::uint32_t queue = 0;
    std::uint32_t id = 0;
};

struct BootParameters {
    BusAddress image = 0;
    std::uint32_t image_size = 0;
    BusAddress window = 0;
    std::uint32_t window_size = 0;
};

// The registers of <hw/registers.h> that hold a value; the reset and the progress counter are the
// Device's. Any thread may call it, and its lock is never held around other work.
class HostRegisters {
public:
    // What writes have asked of the device thread.
    struct Requests {
        std::optional<BootParameters> boot;
        bool doorbell = false;
        bool interrupt = false;
    };

    explicit HostRegisters(const EngineConfig& config) : config_(config) {}

    std::uint32_t read(std::uint32_t offset) const;

    // True if the write made a request.
    bool write(std::uint32_t offset, std::uint32_t value);

    Requests take_requests();

    // Sets a bit of NPU_REG_IRQ_STATUS. True if the source is enabled.
    bool raise(std::uint32_t source);

    void set_active_job(std::optional<ActiveJob> job);

    // How often the active job has changed: the part of NPU_REG_PROGRESS that moves in step with
    // it.
    std::uint32_t handovers() const;

    void set_core(npu_core_state state, std::uint32_t pc, const Core::Trap& trap = {});
    void reset();

private:
    struct Values {
        BootParameters boot;
        bool booted = false;
        std::uint32_t irq_status = 0;
        std::uint32_t irq_enable = 0;
        std::optional<ActiveJob> active;
        npu_core_state core_state = NPU_CORE_OFF;
        std::uint32_t core_pc = 0;
        Core::Trap trap;
        Requests requests;
    };

    const EngineConfig config_;
    mutable std::mutex mutex_;
    Values values_;
    std::uint32_t handovers_ = 0;
};

}  // namespace npu::sim
