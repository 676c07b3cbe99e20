// SPDX-License-Identifier: MIT
#pragma once

#include <hw/core.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "device/sim/riscv/decode.hpp"

namespace npu::sim {

// All that the core reaches besides its RAM. Accesses are naturally aligned, of 1, 2 or 4 bytes.
class CoreBus {
public:
    virtual ~CoreBus() = default;

    // No value, or false, is an access fault.
    virtual std::optional<std::uint32_t> load(std::uint32_t address, unsigned size) = 0;
    virtual bool store(std::uint32_t address, unsigned size, std::uint32_t value) = 0;

    // The NPU_CORE_IRQ_* that are asserted now.
    virtual std::uint32_t interrupts() = 0;
};

// An interpreter of RV32IMC with Zicsr, in machine mode.
class Core {
public:
    enum class State { Off, Running, Waiting, Halted };

    // mepc, mcause and mtval.
    struct Trap {
        std::uint32_t pc = 0;
        std::uint32_t cause = 0;
        std::uint32_t value = 0;
    };

    explicit Core(CoreBus& bus);

    // Turns the core off, and zeroes its registers and RAM.
    void reset();
    void start(std::uint32_t entry);

    // The bus may call it too. An exception with no handler in RAM has the same effect.
    void halt() { state_ = State::Halted; }

    // Enters the trap handler as if the next instruction had raised an exception.
    void raise(npu_trap_cause cause, std::uint32_t value) { enter_trap(cause, value); }

    // Executes up to `quantum` instructions; fewer if the core halts, or waits with nothing to wake
    // it.
    void run(unsigned quantum);

    State state() const { return state_; }
    bool wakes_on(std::uint32_t interrupts) const {
        return state_ == State::Waiting && (cpu_.mie & interrupts) != 0;
    }
    std::uint32_t pc() const { return cpu_.pc; }
    const Trap& last_trap() const { return cpu_.trap; }
    std::span<std::byte> ram() { return ram_; }

    // For a debugger too, which must leave x0 zero. A CSR that the core lacks has no value.
    std::span<std::uint32_t, 32> x() { return cpu_.x; }
    void set_pc(std::uint32_t pc) { cpu_.pc = pc & ~1U; }
    std::optional<std::uint32_t> read_csr(std::uint32_t number);
    void write_csr(std::uint32_t number, std::uint32_t value);

private:
    struct Registers {
        std::array<std::uint32_t, 32> x{};
        std::uint32_t pc = 0;
        std::uint32_t mstatus = 0;
        std::uint32_t mie = 0;
        std::uint32_t mtvec = 0;
        std::uint32_t mscratch = 0;
        Trap trap;
    };

    // An instruction either retires, or raises an exception and has no other effect.
    struct Outcome {
        std::uint32_t cause;  // zero if it retired: with the C extension, no fetch is misaligned
        std::uint32_t value;

        bool raised() const { return cause != 0; }
    };

    // These are parts of run(), which keeps the program counter in a register of the host's.
    struct Execution;
    inline Outcome step(std::uint32_t& pc);
    template <typename T>
    Outcome load(std::uint32_t address, std::uint32_t& destination);
    template <typename T>
    Outcome store(std::uint32_t address, T value);
    std::byte* in_ram(std::uint32_t address, unsigned size);

    // The privileged architecture, in privileged.cpp.
    Outcome execute_system(std::uint32_t instruction);
    void take_interrupt();
    void enter_trap(std::uint32_t cause, std::uint32_t value);

    static constexpr std::uint32_t kStatusMie = 1U << 3;
    static constexpr Outcome kIllegalInstruction{NPU_TRAP_ILLEGAL_INSTRUCTION, 0};

    CoreBus& bus_;
    std::vector<std::byte> ram_;
    // By address. An entry counts only while memory still has the same bits, so none goes stale.
    std::vector<riscv::Instruction> decoded_;
    Registers cpu_;
    std::uint32_t next_pc_ = 0;  // of a System instruction that is being executed
    State state_ = State::Off;
};

}  // namespace npu::sim
