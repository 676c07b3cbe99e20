// SPDX-License-Identifier: MIT
// What the instructions of RV32IM do, on the control core and on the kernel cores.
#pragma once

#include <cstdint>

#include "device/sim/riscv/decode.hpp"
#include "device/sim/riscv/encoding.hpp"

namespace npu::sim::riscv {

// Wide enough that no product or quotient overflows.
constexpr std::int64_t as_signed(std::uint32_t value) {
    return static_cast<std::int32_t>(value);
}

// The machine supplies what differs between cores. Each instruction ends in one of these calls, and
// this returns what that does:
//   next()                  it has written its result
//   branch(taken)           to pc() plus the immediate
//   call(link)              likewise
//   jump(address, link)
//   load<T>(address, rd)
//   store<T>(address, value)
//   other()                 it is illegal, or of another extension
//
// `operation` is the instruction's. A caller that passes a constant gets only the code for that.
template <typename Machine>
NPU_SPECIALISED auto execute_integer(Operation operation, const Instruction& instruction,
                                     std::uint32_t* x, Machine& machine) {
    // Each is read only by the instructions that use it.
    const auto rd = [&]() -> Word& { return x[instruction.rd]; };
    const auto a = [&] { return x[instruction.rs1]; };
    const auto b = [&] { return x[instruction.rs2]; };
    const auto operand = [&] { return b() + instruction.immediate; };
    const auto address = [&] { return a() + instruction.immediate; };

    switch (operation) {
        using enum Operation;
    case Fence: break;  // every access completes in order

    case Lui: rd() = instruction.immediate; break;
    case Auipc: rd() = machine.pc() + instruction.immediate; break;
    case Jal: return machine.call(rd());
    case Jalr: return machine.jump(address() & ~1U, rd());

    case Beq: return machine.branch(a() == b());
    case Bne: return machine.branch(a() != b());
    case Blt: return machine.branch(as_signed(a()) < as_signed(b()));
    case Bge: return machine.branch(as_signed(a()) >= as_signed(b()));
    case Bltu: return machine.branch(a() < b());
    case Bgeu: return machine.branch(a() >= b());

    case Lb: return machine.template load<std::int8_t>(address(), rd());
    case Lh: return machine.template load<std::int16_t>(address(), rd());
    case Lw: return machine.template load<Word>(address(), rd());
    case Lbu: return machine.template load<std::uint8_t>(address(), rd());
    case Lhu: return machine.template load<std::uint16_t>(address(), rd());
    case Sb: return machine.template store<std::uint8_t>(address(), b());
    case Sh: return machine.template store<std::uint16_t>(address(), b());
    case Sw: return machine.template store<Word>(address(), b());

    case Add: rd() = a() + operand(); break;
    case Sub: rd() = a() - b(); break;
    case Sll: rd() = a() << (operand() % 32); break;
    case Slt: rd() = as_signed(a()) < as_signed(operand()) ? 1 : 0; break;
    case Sltu: rd() = a() < operand() ? 1 : 0; break;
    case Xor: rd() = a() ^ operand(); break;
    case Srl: rd() = a() >> (operand() % 32); break;
    case Sra: rd() = as_signed(a()) >> (operand() % 32); break;
    case Or: rd() = a() | operand(); break;
    case And: rd() = a() & operand(); break;

    case Mul: rd() = a() * b(); break;
    case Mulh: rd() = (as_signed(a()) * as_signed(b())) >> 32; break;
    case Mulhsu: rd() = (as_signed(a()) * std::int64_t{b()}) >> 32; break;
    case Mulhu: rd() = (std::uint64_t{a()} * b()) >> 32; break;
    case Div: rd() = b() == 0 ? -1 : as_signed(a()) / as_signed(b()); break;
    case Divu: rd() = b() == 0 ? ~Word{0} : a() / b(); break;
    case Rem: rd() = b() == 0 ? a() : as_signed(a()) % as_signed(b()); break;
    case Remu: rd() = b() == 0 ? a() : a() % b(); break;

    default: return machine.other();
    }
    return machine.next();
}

template <typename Machine>
[[gnu::always_inline]] inline auto execute_integer(const Instruction& instruction, Word* x,
                                                   Machine& machine) {
    return execute_integer(instruction.operation, instruction, x, machine);
}

}  // namespace npu::sim::riscv
