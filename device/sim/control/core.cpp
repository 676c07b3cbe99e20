// SPDX-License-Identifier: MIT
// The unprivileged instructions.
#include "device/sim/control/core.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "device/sim/riscv/integer.hpp"

namespace npu::sim {
namespace {

using Word = std::uint32_t;

constexpr std::size_t kDecodedEntries = 4096;

}  // namespace

Core::Core(CoreBus& bus) : bus_(bus), ram_(NPU_CORE_RAM_SIZE), decoded_(kDecodedEntries) {}

void Core::reset() {
    std::fill(ram_.begin(), ram_.end(), std::byte{0});
    cpu_ = {};
    state_ = State::Off;
}

void Core::start(std::uint32_t entry) {
    cpu_.pc = entry;
    state_ = State::Running;
}

void Core::run(unsigned quantum) {
    while (quantum > 0) {
        if (state_ != State::Running) {
            if (state_ != State::Waiting || !wakes_on(bus_.interrupts())) {
                return;
            }
            state_ = State::Running;
        }
        if ((cpu_.mstatus & kStatusMie) != 0) {
            take_interrupt();
        }
        if (state_ != State::Running) {
            return;
        }
        std::uint32_t pc = cpu_.pc;
        Outcome outcome{};
        do {
            outcome = step(pc);
        } while (--quantum > 0 && !outcome.raised() && state_ == State::Running &&
                 (cpu_.mstatus & kStatusMie) == 0);
        cpu_.pc = pc;
        if (outcome.raised()) {
            enter_trap(outcome.cause, outcome.value);
        }
    }
}

std::byte* Core::in_ram(std::uint32_t address, unsigned size) {
    const std::uint32_t offset = address - NPU_CORE_RAM_BASE;
    return offset <= NPU_CORE_RAM_SIZE - size ? &ram_[offset] : nullptr;
}

// One instruction under way: the machine that riscv::execute_integer() asks for.
struct Core::Execution {
    Core& core;
    const riscv::Instruction& instruction;
    Word own_pc;
    Word next_pc;

    Word pc() const { return own_pc; }
    static Outcome next() { return {}; }
    Outcome call(Word& link) { return jump(own_pc + instruction.immediate, link); }

    Outcome jump(Word address, Word& link) {
        link = std::exchange(next_pc, address);
        return {};
    }

    Outcome branch(bool taken) {
        if (taken) {
            next_pc = own_pc + instruction.immediate;
        }
        return {};
    }

    template <typename T>
    Outcome load(Word address, Word& destination) {
        return core.load<T>(address, destination);
    }

    template <typename T>
    Outcome store(Word address, T value) {
        return core.store(address, value);
    }

    Outcome other() {
        if (instruction.operation != riscv::Operation::System) {
            return kIllegalInstruction;
        }
        core.cpu_.pc = own_pc;
        core.next_pc_ = next_pc;
        const Outcome outcome = core.execute_system(instruction.immediate);
        next_pc = core.next_pc_;
        return outcome;
    }
};

[[gnu::always_inline]] Core::Outcome Core::step(Word& pc) {
    Word fetched = 0;
    if (const std::byte* code = in_ram(pc, 4)) {
        std::memcpy(&fetched, code, 4);
    } else if (const std::byte* last = in_ram(pc, 2)) {
        std::memcpy(&fetched, last, 2);
        if (riscv::decode(fetched).length != 2) {
            return {NPU_TRAP_FETCH_ACCESS, pc + 2};
        }
    } else {
        return {NPU_TRAP_FETCH_ACCESS, pc};
    }

    riscv::Instruction& instruction = decoded_[pc / 2 % kDecodedEntries];
    if (instruction.fetched != fetched) {
        instruction = riscv::decode(fetched);
    }
    Execution execution{*this, instruction, pc, pc + instruction.length};
    const Outcome outcome = riscv::execute_integer(instruction, cpu_.x.data(), execution);
    if (!outcome.raised()) {
        cpu_.x[0] = 0;
        pc = execution.next_pc;
    }
    return outcome;
}

template <typename T>
Core::Outcome Core::load(std::uint32_t address, std::uint32_t& destination) {
    if (address % sizeof(T) != 0) {
        return {NPU_TRAP_LOAD_MISALIGNED, address};
    }
    T value = 0;
    if (const std::byte* memory = in_ram(address, sizeof(T))) {
        std::memcpy(&value, memory, sizeof(T));
    } else if (const auto loaded = bus_.load(address, sizeof(T))) {
        value = static_cast<T>(*loaded);
    } else {
        return {NPU_TRAP_LOAD_ACCESS, address};
    }
    destination = static_cast<Word>(value);  // NOLINT(bugprone-signed-char-misuse): as lb does
    return {};
}

template <typename T>
Core::Outcome Core::store(std::uint32_t address, T value) {
    if (address % sizeof(T) != 0) {
        return {NPU_TRAP_STORE_MISALIGNED, address};
    }
    if (std::byte* memory = in_ram(address, sizeof(T))) {
        std::memcpy(memory, &value, sizeof(T));
    } else if (!bus_.store(address, sizeof(T), value)) {
        return {NPU_TRAP_STORE_ACCESS, address};
    }
    return {};
}

}  // namespace npu::sim
