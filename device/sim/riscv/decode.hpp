// SPDX-License-Identifier: MIT
// RISC-V instructions, taken apart once so that running them again is cheap.
#pragma once

#include <cstdint>

namespace npu::sim::riscv {

// Code tells kinds of operations apart by their order here. From Add to And, the second operand is
// x[rs2] + immediate, one of which is zero. Only the kernel cores have those from Flw on, which
// decode() calls illegal.
// clang-format off
#define NPU_RISCV_OPERATIONS(X) \
    X(Illegal) X(Fence) X(System) \
    X(Lui) X(Auipc) X(Jal) X(Jalr) \
    X(Beq) X(Bne) X(Blt) X(Bge) X(Bltu) X(Bgeu) \
    X(Lb) X(Lh) X(Lw) X(Lbu) X(Lhu) X(Sb) X(Sh) X(Sw) \
    X(Add) X(Sub) X(Sll) X(Slt) X(Sltu) X(Xor) X(Srl) X(Sra) X(Or) X(And) \
    X(Mul) X(Mulh) X(Mulhsu) X(Mulhu) X(Div) X(Divu) X(Rem) X(Remu) \
    X(Flw) X(Fsw) \
    X(Fmadd) X(Fmsub) X(Fnmsub) X(Fnmadd) X(Fadd) X(Fsub) X(Fmul) X(Fdiv) X(Fsqrt) \
    X(Fsgnj) X(Fsgnjn) X(Fsgnjx) X(Fmin) X(Fmax) X(Feq) X(Flt) X(Fle) X(Fclass) \
    X(FcvtWS) X(FcvtWuS) X(FcvtSW) X(FcvtSWu) X(FmvXW) X(FmvWX) \
    X(Vsetvli) X(Vsetivli) X(Vsetvl) X(Vector) \
    X(EndOfCode)
// clang-format on

enum class Operation : std::uint8_t {
#define NPU_NAME(name) name,
    NPU_RISCV_OPERATIONS(NPU_NAME)
#undef NPU_NAME
};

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
