// SPDX-License-Identifier: MIT
#include "device/sim/host_registers.hpp"

#include <hw/commands.h>

#include <utility>

namespace npu::sim {
namespace {

constexpr std::uint64_t kMega = 1'000'000;

void set_low(std::uint64_t& pair, std::uint32_t value) {
    pair = pair >> 32 << 32 | value;
}

void set_high(std::uint64_t& pair, std::uint32_t value) {
    pair = std::uint64_t{value} << 32 | static_cast<std::uint32_t>(pair);
}

}  // namespace

std::uint32_t HostRegisters::read(std::uint32_t offset) const {
    const std::lock_guard lock(mutex_);
    const auto& active = values_.active;
    switch (offset) {
    case NPU_REG_REVISION: return NPU_REVISION;
    case NPU_REG_ID: return NPU_ID;
    case NPU_REG_COMMAND_SET: return NPU_COMMAND_SET_VERSION;
    case NPU_REG_FEATURES: return NPU_FEATURES_ALL;
    case NPU_REG_SRAM_SIZE: return config_.sram_bytes;
    case NPU_REG_MACS: return config_.macs_per_cycle;
    case NPU_REG_CLOCK_MHZ: return config_.clock_hz / kMega;
    case NPU_REG_BANDWIDTH_MBPS: return config_.bandwidth_bytes_per_second / kMega;
    case NPU_REG_THREADS: return config_.threads;
    case NPU_REG_CORES: return config_.cores;
    case NPU_REG_BOOT_ADDRESS_LO: return values_.boot.image;
    case NPU_REG_BOOT_ADDRESS_HI: return values_.boot.image >> 32;
    case NPU_REG_BOOT_SIZE: return values_.boot.image_size;
    case NPU_REG_WINDOW_ADDRESS_LO: return values_.boot.window;
    case NPU_REG_WINDOW_ADDRESS_HI: return values_.boot.window >> 32;
    case NPU_REG_WINDOW_SIZE: return values_.boot.window_size;
    case NPU_REG_IRQ_STATUS: return values_.irq_status;
    case NPU_REG_IRQ_ENABLE: return values_.irq_enable;
    case NPU_REG_ACTIVE_QUEUE:
        return active ? NPU_ACTIVE_VALID | (active->queue & NPU_ACTIVE_QUEUE_MASK) : 0;
    case NPU_REG_ACTIVE_JOB: return active ? active->id : 0;
    case NPU_REG_CORE_STATE: return values_.core_state;
    case NPU_REG_CORE_PC: return values_.core_pc;
    case NPU_REG_TRAP_PC: return values_.trap.pc;
    case NPU_REG_TRAP_CAUSE: return values_.trap.cause;
    case NPU_REG_TRAP_VALUE: return values_.trap.value;
    default: return 0;
    }
}

bool HostRegisters::write(std::uint32_t offset, std::uint32_t value) {
    const std::lock_guard lock(mutex_);
    switch (offset) {
    case NPU_REG_BOOT_ADDRESS_LO: set_low(values_.boot.image, value); break;
    case NPU_REG_BOOT_ADDRESS_HI: set_high(values_.boot.image, value); break;
    case NPU_REG_BOOT_SIZE: values_.boot.image_size = value; break;
    case NPU_REG_WINDOW_ADDRESS_LO: set_low(values_.boot.window, value); break;
    case NPU_REG_WINDOW_ADDRESS_HI: set_high(values_.boot.window, value); break;
    case NPU_REG_WINDOW_SIZE: values_.boot.window_size = value; break;
    case NPU_REG_IRQ_STATUS: values_.irq_status &= ~value; break;
    case NPU_REG_DOORBELL: values_.requests.doorbell = true; return true;
    case NPU_REG_BOOT:
        if ((value & NPU_BOOT_START) == 0 || std::exchange(values_.booted, true)) {
            break;
        }
        values_.requests.boot = values_.boot;
        return true;
    case NPU_REG_IRQ_ENABLE: {
        const std::uint32_t before = std::exchange(values_.irq_enable, value & NPU_IRQ_ALL);
        values_.requests.interrupt |= (value & ~before & values_.irq_status) != 0;
        return values_.requests.interrupt;
    }
    default: break;
    }
    return false;
}

HostRegisters::Requests HostRegisters::take_requests() {
    const std::lock_guard lock(mutex_);
    return std::exchange(values_.requests, {});
}

bool HostRegisters::raise(std::uint32_t source) {
    const std::lock_guard lock(mutex_);
    values_.irq_status |= source;
    return (values_.irq_enable & source) != 0;
}

void HostRegisters::set_active_job(std::optional<ActiveJob> job) {
    const std::lock_guard lock(mutex_);
    values_.active = job;
    ++handovers_;
}

std::uint32_t HostRegisters::handovers() const {
    const std::lock_guard lock(mutex_);
    return handovers_;
}

void HostRegisters::set_core(npu_core_state state, std::uint32_t pc, const Core::Trap& trap) {
    const std::lock_guard lock(mutex_);
    values_.core_state = state;
    values_.core_pc = pc;
    values_.trap = trap;
}

void HostRegisters::reset() {
    const std::lock_guard lock(mutex_);
    values_ = {};
}

}  // namespace npu::sim
