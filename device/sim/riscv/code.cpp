// SPDX-License-Identifier: MIT
#include "device/sim/riscv/code.hpp"

#include <algorithm>
#include <cstring>
#include <tuple>
#include <utility>

#include "device/sim/riscv/csr.hpp"
#include "device/sim/riscv/cycles.hpp"

namespace npu::sim::riscv {
namespace {

using enum Operation;

Operation one_of(std::initializer_list<Operation> operations, Word index) {
    return index < operations.size() ? operations.begin()[index] : Illegal;
}

Operation float_operation(Word word) {
    const Word funct3 = bits(word, 14, 12);
    const Word rs2 = bits(word, 24, 20);
    switch (bits(word, 31, 25)) {
    case 0x00: return Fadd;
    case 0x04: return Fsub;
    case 0x08: return Fmul;
    case 0x0c: return Fdiv;
    case 0x10: return one_of({Fsgnj, Fsgnjn, Fsgnjx}, funct3);
    case 0x14: return one_of({Fmin, Fmax}, funct3);
    case 0x2c: return one_of({Fsqrt}, rs2);
    case 0x50: return one_of({Fle, Flt, Feq}, funct3);
    case 0x60: return one_of({FcvtWS, FcvtWuS}, rs2);
    case 0x68: return one_of({FcvtSW, FcvtSWu}, rs2);
    case 0x70: return rs2 == 0 ? one_of({FmvXW, Fclass}, funct3) : Illegal;
    case 0x78: return rs2 == 0 ? one_of({FmvWX}, funct3) : Illegal;
    default: return Illegal;
    }
}

// Of F, and the instructions that set vtype.
std::pair<Operation, Word> operation_and_immediate(Word word) {
    const Word funct3 = bits(word, 14, 12);
    switch (bits(word, 6, 0)) {
    case kLoadFp: return {funct3 == 2 ? Flw : Illegal, i_immediate(word)};
    case kStoreFp: return {funct3 == 2 ? Fsw : Illegal, s_immediate(word)};
    case kOpFp: return {float_operation(word), 0};
    case kMadd:
    case kMsub:
    case kNmsub:
    case kNmadd:
        return {bits(word, 26, 25) == 0 ? one_of({Fmadd, Fmsub, Fnmsub, Fnmadd}, bits(word, 3, 2))
                                        : Illegal,
                0};
    case kOpV:
        if (funct3 != 7) {
            return {Illegal, 0};
        }
        if (bits(word, 31, 31) == 0) {
            return {Vsetvli, bits(word, 30, 20)};
        }
        if (bits(word, 30, 30) != 0) {
            return {Vsetivli, bits(word, 29, 20)};
        }
        return {bits(word, 29, 25) == 0 ? Vsetvl : Illegal, 0};
    default: return {Illegal, 0};
    }
}

bool has_rounding(Operation operation) {
    return (operation >= Fmadd && operation <= Fsqrt) ||
           (operation >= FcvtWS && operation <= FcvtSWu);
}

bool writes_float(Operation operation) {
    return (operation >= Flw && operation <= Fmax) || operation == FcvtSW || operation == FcvtSWu ||
           operation == FmvWX;
}

Step decode_step(Word fetched, Code::Decoded& code) {
    Step step{decode(fetched)};
    const Word word = step.length == 2 ? expand(static_cast<std::uint16_t>(fetched)) : fetched;
    if (step.operation == Illegal) {
        std::tie(step.operation, step.immediate) = operation_and_immediate(word);
    }
    if (step.operation == Illegal) {
        if (auto vector = decode_vector(word)) {
            vector->cost = cost_of(*vector);
            step.operation = Vector;
            step.vector = &code.vectors.emplace_back(*vector);
        }
    }
    if (step.operation == System && reads_vlenb(word)) {
        step.operation = Lui;
        step.immediate = kVectorRegisterBytes;
    }
    if (has_rounding(step.operation)) {
        step.rounding = static_cast<Rounding>(bits(word, 14, 12));
        step.rs3 = bits(word, 31, 27);
    }
    if (!writes_float(step.operation)) {
        step.rd = destination(step.rd);
    }
    step.cycles = scalar_cycles(step.operation);
    code.reads_flags = code.reads_flags || (step.operation == System && reads_flags(word));
    return step;
}

}  // namespace

Code::Code(std::span<const std::byte> rom, std::uint32_t address, std::uint32_t library_size,
           std::uint32_t code_size)
    : decoded_(std::make_unique<Decoded>()) {
    Decoded& code = *decoded_;
    code.rom.assign(rom.begin(), rom.end());
    code.address = address;
    code.library_size = library_size;

    Word offset = 0;
    while (offset + 2 <= code_size) {
        Word fetched = 0;
        std::memcpy(&fetched, &rom[offset], std::min(code_size - offset, 4U));
        Step step = decode_step(fetched, code);
        if (offset + step.length > code_size) {
            break;
        }
        step.pc = address + offset;
        step.in_library = offset < library_size;
        code.steps.push_back(step);
        offset += step.length;
    }
    code.steps.push_back({{.operation = EndOfCode}, address + offset});

    const std::span steps(code.steps.data(), code.steps.size() - 1);
    code.by_halfword.resize(offset / 2);
    for (const Step& step : steps) {
        code.by_halfword[(step.pc - address) / 2] = &step;
    }
    for (Step& step : steps) {
        if (step.operation == Jal || (step.operation >= Beq && step.operation <= Bgeu)) {
            step.target = code.find(step.pc + step.immediate);
        }
    }
}

Code::~Code() = default;

std::uint32_t Code::blame(const Hart& hart) const {
    const bool in_library = hart.pc - decoded_->address < decoded_->library_size;
    return in_library && hart.call_site != 0 ? hart.call_site : hart.pc;
}

}  // namespace npu::sim::riscv
