// SPDX-License-Identifier: MIT
// RISC-V instructions, taken apart once so that running them again is cheap.
#pragma once

#include <cstdint>

namespace npu::sim::riscv {

// clang-format off
enum class Operation : std::uint8_t {
    Illegal, Fence, System,
    Lui, Auipc, Jal, Jalr,
    Beq, Bne, Blt, Bge, Bltu, Bgeu,
    Lb, Lh, Lw, Lbu, Lhu, Sb, Sh, Sw,
    // The second operand of these is x[rs2] + immediate, one of which is zero.
    Add, Sub, Sll, Slt, Sltu, Xor, Srl, Sra, Or, And,
    Mul, Mulh, Mulhsu, Mulhu, Div, Divu, Rem, Remu,

    // Only the kernel cores have the rest, which decode() calls illegal.
    Flw, Fsw,
    Fmadd, Fmsub, Fnmsub, Fnmadd, Fadd, Fsub, Fmul, Fdiv, Fsqrt,
    Fsgnj, Fsgnjn, Fsgnjx, Fmin, Fmax, Feq, Flt, Fle, Fclass,
    FcvtWS, FcvtWuS, FcvtSW, FcvtSWu, FmvXW, FmvWX,
    Vsetvli, Vsetivli, Vsetvl, Vector,
    EndOfCode,
};
// clang-format on

struct Instruction {
    std::uint32_t fetched = 0;    // what decode() was given
    std::uint32_t immediate = 0;  // for System, the whole instruction
    Operation operation = Operation::Illegal;
    std::uint8_t length = 2;
    std::uint8_t rd = 0;
    std::uint8_t rs1 = 0;
    std::uint8_t rs2 = 0;
};

// Of RV32IMC. `fetched` is the four bytes at the instruction, of which a compressed one uses two.
Instruction decode(std::uint32_t fetched);

}  // namespace npu::sim::riscv
