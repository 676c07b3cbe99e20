// SPDX-License-Identifier: MIT
// The unprivileged instructions.
#include "device/sim/control/core.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "device/sim/control/encoding.hpp"

namespace npu::sim {
namespace {

using riscv::bits;
using riscv::sign_extend;
using Word = std::uint32_t;

// The fields of a 32-bit instruction.
struct Fields {
    Word word;

    Word rd() const { return bits(word, 11, 7); }
    Word rs1() const { return bits(word, 19, 15); }
    Word rs2() const { return bits(word, 24, 20); }
    Word funct3() const { return bits(word, 14, 12); }
    Word funct7() const { return bits(word, 31, 25); }

    Word i_immediate() const { return sign_extend(bits(word, 31, 20), 12); }
    Word s_immediate() const { return sign_extend(bits(word, 31, 25, 5) | rd(), 12); }
    Word u_immediate() const { return bits(word, 31, 12, 12); }
    Word b_immediate() const {
        return sign_extend(bits(word, 31, 31, 12) | bits(word, 30, 25, 5) | bits(word, 11, 8, 1) |
                               bits(word, 7, 7, 11),
                           13);
    }
    Word j_immediate() const {
        return sign_extend(bits(word, 31, 31, 20) | bits(word, 30, 21, 1) | bits(word, 20, 20, 11) |
                               bits(word, 19, 12, 12),
                           21);
    }
};

// Wide enough that no product or quotient overflows.
std::int64_t as_signed(Word value) {
    return static_cast<std::int32_t>(value);
}

Word basic_operation(Word funct3, Word a, Word b) {
    switch (funct3) {
    case 0: return a + b;
    case 1: return a << (b % 32);
    case 2: return as_signed(a) < as_signed(b) ? 1 : 0;
    case 3: return a < b ? 1 : 0;
    case 4: return a ^ b;
    case 5: return a >> (b % 32);
    case 6: return a | b;
    default: return a & b;
    }
}

Word multiply_or_divide(Word funct3, Word a, Word b) {
    switch (funct3) {
    case 0: return a * b;
    case 1: return (as_signed(a) * as_signed(b)) >> 32;
    case 2: return (as_signed(a) * std::int64_t{b}) >> 32;
    case 3: return (std::uint64_t{a} * b) >> 32;
    case 4: return b == 0 ? -1 : as_signed(a) / as_signed(b);
    case 5: return b == 0 ? ~Word{0} : a / b;
    case 6: return b == 0 ? a : as_signed(a) % as_signed(b);
    default: return b == 0 ? a : a % b;
    }
}

// Copies of a fixed size compile to one instruction.
Word read_bytes(const std::byte* memory, unsigned size) {
    const auto read = [memory](auto value) -> Word {
        std::memcpy(&value, memory, sizeof(value));
        return value;
    };
    return size == 4 ? read(Word{}) : size == 2 ? read(std::uint16_t{}) : read(std::uint8_t{});
}

}  // namespace

Core::Core(CoreBus& bus) : bus_(bus), ram_(NPU_CORE_RAM_SIZE) {}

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
    for (; quantum > 0; --quantum) {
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
        if (const Outcome outcome = step(); outcome.raised()) {
            enter_trap(outcome.cause, outcome.value);
        }
    }
}

std::byte* Core::in_ram(std::uint32_t address, unsigned size) {
    const std::uint32_t offset = address - NPU_CORE_RAM_BASE;
    return offset <= NPU_CORE_RAM_SIZE - size ? &ram_[offset] : nullptr;
}

Core::Outcome Core::step() {
    const std::byte* code = in_ram(cpu_.pc, 2);
    if (code == nullptr) {
        return {NPU_TRAP_FETCH_ACCESS, cpu_.pc};
    }
    const Word half = read_bytes(code, 2);

    Word instruction = 0;
    if (bits(half, 1, 0) != 3) {
        instruction = riscv::expand(half);
        next_pc_ = cpu_.pc + 2;
    } else if (in_ram(cpu_.pc, 4) != nullptr) {
        instruction = read_bytes(code, 4);
        next_pc_ = cpu_.pc + 4;
    } else {
        return {NPU_TRAP_FETCH_ACCESS, cpu_.pc + 2};
    }

    const Outcome outcome = execute(instruction);
    if (!outcome.raised()) {
        cpu_.x[0] = 0;
        cpu_.pc = next_pc_;
    }
    return outcome;
}

Core::Outcome Core::execute(std::uint32_t instruction) {
    const Fields fields{instruction};
    Word& rd = cpu_.x[fields.rd()];

    switch (bits(instruction, 6, 0)) {
    case riscv::kOp:
    case riscv::kOpImm: return execute_arithmetic(instruction);
    case riscv::kLoad: return execute_load(instruction);
    case riscv::kStore: return execute_store(instruction);
    case riscv::kBranch: return execute_branch(instruction);
    case riscv::kSystem: return execute_system(instruction);
    case riscv::kMiscMem:
        // Both fences are free: every access completes in order, and nothing caches code.
        return fields.funct3() <= 1 ? Outcome{} : kIllegalInstruction;
    case riscv::kLui: rd = fields.u_immediate(); return {};
    case riscv::kAuipc: rd = cpu_.pc + fields.u_immediate(); return {};
    case riscv::kJal: rd = std::exchange(next_pc_, cpu_.pc + fields.j_immediate()); return {};
    case riscv::kJalr:
        if (fields.funct3() != 0) {
            return kIllegalInstruction;
        }
        rd = std::exchange(next_pc_, (cpu_.x[fields.rs1()] + fields.i_immediate()) & ~1U);
        return {};
    default: return kIllegalInstruction;
    }
}

Core::Outcome Core::execute_arithmetic(std::uint32_t instruction) {
    const Fields fields{instruction};
    const bool has_immediate = bits(instruction, 6, 0) == riscv::kOpImm;
    const Word funct3 = fields.funct3();
    const bool is_shift = funct3 == 1 || funct3 == 5;
    // An immediate takes the place of funct7, unless it is only a shift's count.
    const Word funct7 = has_immediate && !is_shift ? 0 : fields.funct7();
    const Word a = cpu_.x[fields.rs1()];
    const Word b = has_immediate ? fields.i_immediate() : cpu_.x[fields.rs2()];
    Word& rd = cpu_.x[fields.rd()];

    if (funct7 == 0) {
        rd = basic_operation(funct3, a, b);
    } else if (funct7 == 1 && !has_immediate) {
        rd = multiply_or_divide(funct3, a, b);
    } else if (funct7 == 0x20 && funct3 == 0) {
        rd = a - b;
    } else if (funct7 == 0x20 && funct3 == 5) {
        rd = as_signed(a) >> (b % 32);
    } else {
        return kIllegalInstruction;
    }
    return {};
}

Core::Outcome Core::execute_load(std::uint32_t instruction) {
    const Fields fields{instruction};
    const unsigned size = 1U << (fields.funct3() % 4);
    const bool is_unsigned = fields.funct3() >= 4;
    if (size > (is_unsigned ? 2 : 4)) {
        return kIllegalInstruction;
    }
    const Word address = cpu_.x[fields.rs1()] + fields.i_immediate();
    if ((address & (size - 1)) != 0) {
        return {NPU_TRAP_LOAD_MISALIGNED, address};
    }

    Word value = 0;
    if (const std::byte* memory = in_ram(address, size)) {
        value = read_bytes(memory, size);
    } else if (const auto loaded = bus_.load(address, size)) {
        value = *loaded;
    } else {
        return {NPU_TRAP_LOAD_ACCESS, address};
    }
    cpu_.x[fields.rd()] = is_unsigned ? value : sign_extend(value, 8 * size);
    return {};
}

Core::Outcome Core::execute_store(std::uint32_t instruction) {
    const Fields fields{instruction};
    if (fields.funct3() > 2) {
        return kIllegalInstruction;
    }
    const unsigned size = 1U << fields.funct3();
    const Word address = cpu_.x[fields.rs1()] + fields.s_immediate();
    if ((address & (size - 1)) != 0) {
        return {NPU_TRAP_STORE_MISALIGNED, address};
    }

    const Word value = cpu_.x[fields.rs2()];
    if (std::byte* memory = in_ram(address, size)) {
        std::memcpy(memory, &value, size);
    } else if (!bus_.store(address, size, value)) {
        return {NPU_TRAP_STORE_ACCESS, address};
    }
    return {};
}

Core::Outcome Core::execute_branch(std::uint32_t instruction) {
    const Fields fields{instruction};
    const Word a = cpu_.x[fields.rs1()];
    const Word b = cpu_.x[fields.rs2()];

    // The upper bits of funct3 pick a comparison, and the lowest inverts it.
    bool holds = false;
    switch (fields.funct3() / 2) {
    case 0: holds = a == b; break;
    case 2: holds = as_signed(a) < as_signed(b); break;
    case 3: holds = a < b; break;
    default: return kIllegalInstruction;
    }
    if (holds == (fields.funct3() % 2 == 0)) {
        next_pc_ = cpu_.pc + fields.b_immediate();
    }
    return {};
}

}  // namespace npu::sim
