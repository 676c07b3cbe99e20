// SPDX-License-Identifier: MIT
#include "device/sim/riscv/decode.hpp"

#include <array>
#include <utility>

#include "device/sim/riscv/encoding.hpp"

namespace npu::sim::riscv {
namespace {

using enum Operation;
using ByFunct3 = std::array<Operation, 8>;

constexpr ByFunct3 kBasic = {Add, Sll, Slt, Sltu, Xor, Srl, Or, And};
constexpr ByFunct3 kAlternate = {Sub, Illegal, Illegal, Illegal, Illegal, Sra, Illegal, Illegal};
constexpr ByFunct3 kMultiplying = {Mul, Mulh, Mulhsu, Mulhu, Div, Divu, Rem, Remu};
constexpr ByFunct3 kBranches = {Beq, Bne, Illegal, Illegal, Blt, Bge, Bltu, Bgeu};
constexpr ByFunct3 kLoads = {Lb, Lh, Lw, Illegal, Lbu, Lhu, Illegal, Illegal};
constexpr ByFunct3 kStores = {Sb, Sh, Sw, Illegal, Illegal, Illegal, Illegal, Illegal};

Word b_immediate(Word word) {
    return sign_extend(bits(word, 31, 31, 12) | bits(word, 30, 25, 5) | bits(word, 11, 8, 1) |
                           bits(word, 7, 7, 11),
                       13);
}

Word j_immediate(Word word) {
    return sign_extend(bits(word, 31, 31, 20) | bits(word, 30, 21, 1) | bits(word, 20, 20, 11) |
                           bits(word, 19, 12, 12),
                       21);
}

Operation arithmetic(Word funct7, Word funct3) {
    return funct7 == 0 ? kBasic[funct3] : funct7 == 0x20 ? kAlternate[funct3] : Illegal;
}

std::pair<Operation, Word> operation_and_immediate(Word word) {
    const Word funct3 = bits(word, 14, 12);
    const Word funct7 = bits(word, 31, 25);
    switch (bits(word, 6, 0)) {
    case kOp: return {funct7 == 1 ? kMultiplying[funct3] : arithmetic(funct7, funct3), 0};
    case kOpImm:
        // An immediate takes the place of funct7, unless it is only a shift's count.
        return {arithmetic(funct3 % 4 == 1 ? funct7 : 0, funct3), i_immediate(word)};
    case kLoad: return {kLoads[funct3], i_immediate(word)};
    case kStore: return {kStores[funct3], s_immediate(word)};
    case kBranch: return {kBranches[funct3], b_immediate(word)};
    case kLui: return {Lui, bits(word, 31, 12, 12)};
    case kAuipc: return {Auipc, bits(word, 31, 12, 12)};
    case kJal: return {Jal, j_immediate(word)};
    case kJalr: return {funct3 == 0 ? Jalr : Illegal, i_immediate(word)};
    case kMiscMem: return {funct3 <= 1 ? Fence : Illegal, 0};
    case kSystem: return {System, word};
    default: return {Illegal, 0};
    }
}

}  // namespace

Instruction decode(Word fetched) {
    const bool compressed = bits(fetched, 1, 0) != 3;
    const Word word = compressed ? expand(static_cast<std::uint16_t>(fetched)) : fetched;
    const auto [operation, immediate] = operation_and_immediate(word);
    const auto field = [word](unsigned low) {
        return static_cast<std::uint8_t>(bits(word, low + 4, low));
    };
    return {.fetched = fetched,
            .immediate = immediate,
            .operation = operation,
            .length = static_cast<std::uint8_t>(compressed ? 2 : 4),
            .rd = field(7),
            .rs1 = field(15),
            .rs2 = bits(word, 6, 0) == kOpImm ? std::uint8_t{0} : field(20)};
}

}  // namespace npu::sim::riscv
