// SPDX-License-Identifier: MIT
#include "device/sim/control/peripherals.hpp"

#include <cstring>
#include <type_traits>

namespace npu::sim {
namespace {

// The part of `value`, which lies at `base` in the register map, that is at `offset`; or null.
template <typename T>
auto* part_of(T& value, std::uint32_t base, std::uint32_t offset) {
    using Byte = std::conditional_t<std::is_const_v<T>, const std::byte, std::byte>;
    return offset - base < sizeof(T) ? reinterpret_cast<Byte*>(&value) + (offset - base) : nullptr;
}

}  // namespace

Peripherals::Peripherals(std::uint32_t sram_size, const Clock& clock, Window& window,
                         JobUnit& job_unit, Wires wires)
    : sram_size_(sram_size),
      clock_(clock),
      window_(window),
      job_unit_(job_unit),
      wires_(std::move(wires)) {}

std::optional<std::uint32_t> Peripherals::load(std::uint32_t address, unsigned size) {
    if (address >= NPU_CORE_WINDOW_BASE) {
        return window_.load(address - NPU_CORE_WINDOW_BASE, size);
    }
    return size == 4 ? read(address - NPU_CORE_LOCAL_BASE) : std::nullopt;
}

bool Peripherals::store(std::uint32_t address, unsigned size, std::uint32_t value) {
    if (address >= NPU_CORE_WINDOW_BASE) {
        return window_.store(address - NPU_CORE_WINDOW_BASE, size, value);
    }
    return size == 4 && write(address - NPU_CORE_LOCAL_BASE, value);
}

std::uint32_t Peripherals::interrupts() {
    const std::uint64_t deadline = registers_.time_compare;
    const bool timer = deadline != kNever && clock_.now() >= deadline;
    return (timer ? NPU_CORE_IRQ_TIMER : 0) | (registers_.events != 0 ? NPU_CORE_IRQ_EXTERNAL : 0);
}

// The registers that only hold what was written to them.
std::byte* Peripherals::plain_register(std::uint32_t offset) {
    JobUnit::Setup& setup = registers_.setup;
    for (std::byte* part : {part_of(registers_.time_compare, NPU_LOCAL_TIME_COMPARE, offset),
                            part_of(setup.name.queue, NPU_LOCAL_JOB_NAME_QUEUE, offset),
                            part_of(setup.name.id, NPU_LOCAL_JOB_NAME_ID, offset),
                            part_of(setup.job, NPU_LOCAL_JOB, offset)}) {
        if (part != nullptr) {
            return part;
        }
    }
    return nullptr;
}

std::optional<std::uint32_t> Peripherals::read(std::uint32_t offset) {
    switch (offset) {
    case NPU_LOCAL_EVENTS: return registers_.events;
    case NPU_LOCAL_SRAM_SIZE: return sram_size_;
    case NPU_LOCAL_JOB_STATE: return job_unit_.state();
    case NPU_LOCAL_TIME: {
        const std::uint64_t time = clock_.now();
        registers_.time_high = time >> 32;
        return static_cast<std::uint32_t>(time);
    }
    case NPU_LOCAL_TIME + 4: return registers_.time_high;
    default: break;
    }

    const std::byte* source = part_of(job_unit_.report(), NPU_LOCAL_JOB_REPORT, offset);
    source = source != nullptr ? source : plain_register(offset);
    if (source == nullptr) {
        return std::nullopt;
    }
    std::uint32_t value = 0;
    std::memcpy(&value, source, sizeof(value));
    return value;
}

bool Peripherals::write(std::uint32_t offset, std::uint32_t value) {
    switch (offset) {
    case NPU_LOCAL_EVENTS: registers_.events &= ~value; return true;
    case NPU_LOCAL_NOTIFY_HOST: wires_.notify_host(); return true;
    case NPU_LOCAL_HALT: wires_.halt(); return true;
    case NPU_LOCAL_JOB_CONTROL: job_unit_.control(value, registers_.setup); return true;
    case NPU_LOCAL_MAINTAIN:
        if ((value & NPU_MAINTAIN_FLUSH_TLB) != 0) {
            job_unit_.flush_tlb();
        }
        if ((value & NPU_MAINTAIN_CLEAR_SRAM) != 0) {
            job_unit_.clear_sram();
        }
        return true;
    default: break;
    }

    std::byte* target = plain_register(offset);
    if (target != nullptr) {
        std::memcpy(target, &value, sizeof(value));
    }
    return target != nullptr;
}

}  // namespace npu::sim
