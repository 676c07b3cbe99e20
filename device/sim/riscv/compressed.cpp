// SPDX-License-Identifier: MIT
// The C extension. Each of its instructions is another spelling of a 32-bit one.

#include <array>

#include "device/sim/riscv/encoding.hpp"

namespace npu::sim::riscv {
namespace {

constexpr Word kZero = 0;
constexpr Word kRa = 1;
constexpr Word kSp = 2;

// Values of funct3.
constexpr Word kAdd = 0, kSll = 1, kWord = 2, kXor = 4, kSrl = 5, kOr = 6, kAnd = 7;

// The bit that turns add into sub, and a logical shift into an arithmetic one.
constexpr Word kAlternate = 1U << 30;

Word i_type(Opcode opcode, Word funct3, Word rd, Word rs1, Word immediate) {
    return immediate << 20 | rs1 << 15 | funct3 << 12 | rd << 7 | opcode;
}

Word r_type(Word funct3, Word rd, Word rs1, Word rs2) {
    return i_type(kOp, funct3, rd, rs1, rs2);
}

Word store_word(Opcode opcode, Word base, Word source, Word offset) {
    return bits(offset, 11, 5, 25) | i_type(opcode, kWord, bits(offset, 4, 0), base, source);
}

Word jump(Word c, Word link) {
    const Word offset = sign_extend(bits(c, 12, 12, 11) | bits(c, 11, 11, 4) | bits(c, 10, 9, 8) |
                                        bits(c, 8, 8, 10) | bits(c, 7, 7, 6) | bits(c, 6, 6, 7) |
                                        bits(c, 5, 3, 1) | bits(c, 2, 2, 5),
                                    12);
    return bits(offset, 20, 20, 31) | bits(offset, 10, 1, 21) | bits(offset, 11, 11, 20) |
           bits(offset, 19, 12, 12) | link << 7 | kJal;
}

Word branch_on_zero(Word c, Word funct3) {
    const Word offset = sign_extend(bits(c, 12, 12, 8) | bits(c, 11, 10, 3) | bits(c, 6, 5, 6) |
                                        bits(c, 4, 3, 1) | bits(c, 2, 2, 5),
                                    9);
    return bits(offset, 12, 12, 31) | bits(offset, 10, 5, 25) | (8 + bits(c, 9, 7)) << 15 |
           funct3 << 12 | bits(offset, 4, 1, 8) | bits(offset, 11, 11, 7) | kBranch;
}

Word small_immediate(Word c) {
    return sign_extend(bits(c, 12, 12, 5) | bits(c, 6, 2), 6);
}

// A count of 32 or more sets a bit that makes the 32-bit form illegal too.
Word shift_count(Word c) {
    return bits(small_immediate(c), 5, 0);
}

Word quadrant0(Word c) {
    const Word base = 8 + bits(c, 9, 7);
    const Word data = 8 + bits(c, 4, 2);
    const Word offset = bits(c, 12, 10, 3) | bits(c, 6, 6, 2) | bits(c, 5, 5, 6);
    switch (bits(c, 15, 13)) {
    case 0: {  // c.addi4spn
        const Word amount =
            bits(c, 12, 11, 4) | bits(c, 10, 7, 6) | bits(c, 6, 6, 2) | bits(c, 5, 5, 3);
        return amount != 0 ? i_type(kOpImm, kAdd, data, kSp, amount) : kIllegal;
    }
    case 2: return i_type(kLoad, kWord, data, base, offset);    // c.lw
    case 3: return i_type(kLoadFp, kWord, data, base, offset);  // c.flw
    case 6: return store_word(kStore, base, data, offset);      // c.sw
    case 7: return store_word(kStoreFp, base, data, offset);    // c.fsw
    default: return kIllegal;
    }
}

Word upper_immediate(Word c) {
    const Word rd = bits(c, 11, 7);
    if (small_immediate(c) == 0) {
        return kIllegal;
    }
    if (rd != kSp) {
        return small_immediate(c) << 12 | rd << 7 | kLui;  // c.lui
    }
    const Word amount = bits(c, 12, 12, 9) | bits(c, 6, 6, 4) | bits(c, 5, 5, 6) |
                        bits(c, 4, 3, 7) | bits(c, 2, 2, 5);
    return i_type(kOpImm, kAdd, kSp, kSp, sign_extend(amount, 10));  // c.addi16sp
}

Word arithmetic(Word c) {
    const Word rd = 8 + bits(c, 9, 7);
    switch (bits(c, 11, 10)) {
    case 0: return i_type(kOpImm, kSrl, rd, rd, shift_count(c));               // c.srli
    case 1: return i_type(kOpImm, kSrl, rd, rd, shift_count(c)) | kAlternate;  // c.srai
    case 2: return i_type(kOpImm, kAnd, rd, rd, small_immediate(c));           // c.andi
    default: break;
    }
    if (bits(c, 12, 12) != 0) {
        return kIllegal;
    }
    constexpr std::array kFunct3 = {kAdd, kXor, kOr, kAnd};  // c.sub, c.xor, c.or, c.and
    const Word which = bits(c, 6, 5);
    return r_type(kFunct3[which], rd, rd, 8 + bits(c, 4, 2)) | (which == 0 ? kAlternate : 0);
}

Word quadrant1(Word c) {
    const Word rd = bits(c, 11, 7);
    switch (bits(c, 15, 13)) {
    case 0: return i_type(kOpImm, kAdd, rd, rd, small_immediate(c));     // c.addi
    case 1: return jump(c, kRa);                                         // c.jal
    case 2: return i_type(kOpImm, kAdd, rd, kZero, small_immediate(c));  // c.li
    case 3: return upper_immediate(c);
    case 4: return arithmetic(c);
    case 5: return jump(c, kZero);         // c.j
    case 6: return branch_on_zero(c, 0);   // c.beqz
    default: return branch_on_zero(c, 1);  // c.bnez
    }
}

Word jump_or_add(Word c) {
    const Word rd = bits(c, 11, 7);
    const Word rs2 = bits(c, 6, 2);
    const bool second_form = bits(c, 12, 12) != 0;
    if (rs2 != kZero) {
        return r_type(kAdd, rd, second_form ? rd : kZero, rs2);  // c.add, c.mv
    }
    if (rd != kZero) {
        return i_type(kJalr, 0, second_form ? kRa : kZero, rd, 0);  // c.jalr, c.jr
    }
    return second_form ? kEbreak : kIllegal;
}

Word quadrant2(Word c) {
    const Word rd = bits(c, 11, 7);
    const Word load_offset = bits(c, 12, 12, 5) | bits(c, 6, 4, 2) | bits(c, 3, 2, 6);
    const Word store_offset = bits(c, 12, 9, 2) | bits(c, 8, 7, 6);
    switch (bits(c, 15, 13)) {
    case 0: return i_type(kOpImm, kSll, rd, rd, shift_count(c));                         // c.slli
    case 2: return rd != kZero ? i_type(kLoad, kWord, rd, kSp, load_offset) : kIllegal;  // c.lwsp
    case 3: return i_type(kLoadFp, kWord, rd, kSp, load_offset);                         // c.flwsp
    case 4: return jump_or_add(c);
    case 6: return store_word(kStore, kSp, bits(c, 6, 2), store_offset);    // c.swsp
    case 7: return store_word(kStoreFp, kSp, bits(c, 6, 2), store_offset);  // c.fswsp
    default: return kIllegal;
    }
}

}  // namespace

std::uint32_t expand(std::uint16_t compressed) {
    switch (bits(compressed, 1, 0)) {
    case 0: return quadrant0(compressed);
    case 1: return quadrant1(compressed);
    default: return quadrant2(compressed);
    }
}

}  // namespace npu::sim::riscv
