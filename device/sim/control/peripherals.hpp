// SPDX-License-Identifier: MIT
#pragma once

#include <functional>

#include "device/sim/clock.hpp"
#include "device/sim/control/core.hpp"
#include "device/sim/control/window.hpp"
#include "device/sim/job_unit.hpp"

namespace npu::sim {

// The control core's bus: the local registers of <hw/core.h>, and the window.
class Peripherals final : public CoreBus {
public:
    static constexpr std::uint64_t kNever = ~std::uint64_t{0};

    struct Wires {
        std::function<void()> notify_host;
        std::function<void()> halt;
    };

    Peripherals(std::uint32_t sram_size, const Clock& clock, Window& window, JobUnit& job_unit,
                Wires wires);

    void reset() { registers_ = {}; }
    void raise(std::uint32_t event) { registers_.events |= event; }
    std::uint64_t timer_deadline() const { return registers_.time_compare; }

    std::optional<std::uint32_t> load(std::uint32_t address, unsigned size) override;
    bool store(std::uint32_t address, unsigned size, std::uint32_t value) override;
    std::uint32_t interrupts() override;

private:
    struct Registers {
        std::uint32_t events = 0;
        std::uint32_t time_high = 0;
        std::uint64_t time_compare = kNever;
        JobUnit::Setup setup;
    };

    std::optional<std::uint32_t> read(std::uint32_t offset);
    bool write(std::uint32_t offset, std::uint32_t value);
    std::byte* plain_register(std::uint32_t offset);

    std::uint32_t sram_size_;
    const Clock& clock_;
    Window& window_;
    JobUnit& job_unit_;
    Wires wires_;
    Registers registers_;
};

}  // namespace npu::sim
