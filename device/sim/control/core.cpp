// SPDX-License-Identifier: MIT
// The unprivileged instructions.
#include "device/sim/control/core.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace npu::sim {
namespace {

using Word = std::uint32_t;

constexpr std::size_t kDecodedEntries = 4096;

// Wide enough that no product or quotient overflows.
std::int64_t as_signed(Word value) {
    return static_cast<std::int32_t>(value);
}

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
    Word next_pc = pc + instruction.length;
    const Outcome outcome = execute(instruction, pc, next_pc);
    if (!outcome.raised()) {
        cpu_.x[0] = 0;
        pc = next_pc;
    }
    return outcome;
}

[[gnu::always_inline]] Core::Outcome Core::execute(const riscv::Instruction& instruction, Word pc,
                                                   Word& next_pc) {
    Word& rd = cpu_.x[instruction.rd];
    const Word immediate = instruction.immediate;
    const Word a = cpu_.x[instruction.rs1];
    const Word rs2 = cpu_.x[instruction.rs2];
    const Word b = rs2 + immediate;
    const auto branch_if = [&](bool taken) {
        if (taken) {
            next_pc = pc + immediate;
        }
    };

    switch (instruction.operation) {
        using enum riscv::Operation;
    case Illegal: return kIllegalInstruction;
    case Fence: break;  // every access completes in order
    case System: {
        cpu_.pc = pc;
        next_pc_ = next_pc;
        const Outcome outcome = execute_system(immediate);
        next_pc = next_pc_;
        return outcome;
    }

    case Lui: rd = immediate; break;
    case Auipc: rd = pc + immediate; break;
    case Jal: rd = std::exchange(next_pc, pc + immediate); break;
    case Jalr: rd = std::exchange(next_pc, (a + immediate) & ~1U); break;

    case Beq: branch_if(a == rs2); break;
    case Bne: branch_if(a != rs2); break;
    case Blt: branch_if(as_signed(a) < as_signed(rs2)); break;
    case Bge: branch_if(as_signed(a) >= as_signed(rs2)); break;
    case Bltu: branch_if(a < rs2); break;
    case Bgeu: branch_if(a >= rs2); break;

    case Lb: return load<std::int8_t>(a + immediate, rd);
    case Lh: return load<std::int16_t>(a + immediate, rd);
    case Lw: return load<Word>(a + immediate, rd);
    case Lbu: return load<std::uint8_t>(a + immediate, rd);
    case Lhu: return load<std::uint16_t>(a + immediate, rd);
    case Sb: return store<std::uint8_t>(a + immediate, rs2);
    case Sh: return store<std::uint16_t>(a + immediate, rs2);
    case Sw: return store<Word>(a + immediate, rs2);

    case Add: rd = a + b; break;
    case Sub: rd = a - b; break;
    case Sll: rd = a << (b % 32); break;
    case Slt: rd = as_signed(a) < as_signed(b) ? 1 : 0; break;
    case Sltu: rd = a < b ? 1 : 0; break;
    case Xor: rd = a ^ b; break;
    case Srl: rd = a >> (b % 32); break;
    case Sra: rd = as_signed(a) >> (b % 32); break;
    case Or: rd = a | b; break;
    case And: rd = a & b; break;

    case Mul: rd = a * b; break;
    case Mulh: rd = (as_signed(a) * as_signed(b)) >> 32; break;
    case Mulhsu: rd = (as_signed(a) * std::int64_t{b}) >> 32; break;
    case Mulhu: rd = (std::uint64_t{a} * b) >> 32; break;
    case Div: rd = b == 0 ? -1 : as_signed(a) / as_signed(b); break;
    case Divu: rd = b == 0 ? ~Word{0} : a / b; break;
    case Rem: rd = b == 0 ? a : as_signed(a) % as_signed(b); break;
    case Remu: rd = b == 0 ? a : a % b; break;
    }
    return {};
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
