// SPDX-License-Identifier: MIT
// The control core's machine mode: CSRs, traps, interrupts and wfi.

#include "device/sim/control/core.hpp"
#include "device/sim/riscv/encoding.hpp"

namespace npu::sim {
namespace {

using riscv::bits;

enum Csr : std::uint32_t {
    kMstatus = 0x300,
    kMisa = 0x301,
    kMie = 0x304,
    kMtvec = 0x305,
    kMscratch = 0x340,
    kMepc = 0x341,
    kMcause = 0x342,
    kMtval = 0x343,
    kMip = 0x344,
    kMvendorid = 0xf11,
    kMarchid = 0xf12,
    kMimpid = 0xf13,
    kMhartid = 0xf14,
};

constexpr std::uint32_t kStatusMpie = 1U << 7;
constexpr std::uint32_t kStatusMppMachine = 3U << 11;
constexpr std::uint32_t kIsaRv32imc =
    1U << 30 | 1U << ('I' - 'A') | 1U << ('M' - 'A') | 1U << ('C' - 'A');
constexpr std::uint32_t kCauseTimer = 1U << 31 | 7;
constexpr std::uint32_t kCauseExternal = 1U << 31 | 11;

bool is_read_only(std::uint32_t csr) {
    return bits(csr, 11, 10) == 3;
}

}  // namespace

Core::Outcome Core::execute_system(std::uint32_t instruction) {
    switch (instruction) {
    case riscv::kEcall: return {NPU_TRAP_ECALL, 0};
    case riscv::kEbreak: return {NPU_TRAP_BREAKPOINT, cpu_.pc};
    case riscv::kWfi: state_ = State::Waiting; return {};
    case riscv::kMret:
        cpu_.mstatus = kStatusMpie | ((cpu_.mstatus & kStatusMpie) != 0 ? kStatusMie : 0);
        next_pc_ = cpu_.trap.pc;
        return {};
    default: break;
    }

    enum Operation { kNone, kWrite, kSet, kClear };
    const auto operation = static_cast<Operation>(bits(instruction, 13, 12));
    const std::uint32_t csr = bits(instruction, 31, 20);
    const std::uint32_t source = bits(instruction, 19, 15);
    const std::uint32_t operand = bits(instruction, 14, 14) != 0 ? source : cpu_.x[source];
    const bool writes = operation == kWrite || source != 0;

    const auto old = read_csr(csr);
    if (operation == kNone || !old || (writes && is_read_only(csr))) {
        return kIllegalInstruction;
    }
    if (writes) {
        write_csr(csr, operation == kWrite ? operand
                       : operation == kSet ? *old | operand
                                           : *old & ~operand);
    }
    cpu_.x[bits(instruction, 11, 7)] = *old;
    return {};
}

std::optional<std::uint32_t> Core::read_csr(std::uint32_t number) {
    switch (number) {
    case kMstatus: return cpu_.mstatus | kStatusMppMachine;
    case kMisa: return kIsaRv32imc;
    case kMie: return cpu_.mie;
    case kMtvec: return cpu_.mtvec;
    case kMscratch: return cpu_.mscratch;
    case kMepc: return cpu_.trap.pc;
    case kMcause: return cpu_.trap.cause;
    case kMtval: return cpu_.trap.value;
    case kMip: return bus_.interrupts();
    case kMvendorid:
    case kMarchid:
    case kMimpid:
    case kMhartid: return 0;
    default: return std::nullopt;
    }
}

void Core::write_csr(std::uint32_t number, std::uint32_t value) {
    switch (number) {
    case kMstatus: cpu_.mstatus = value & (kStatusMie | kStatusMpie); break;
    case kMie: cpu_.mie = value & (NPU_CORE_IRQ_TIMER | NPU_CORE_IRQ_EXTERNAL); break;
    case kMtvec: cpu_.mtvec = value & ~3U; break;  // direct mode only
    case kMscratch: cpu_.mscratch = value; break;
    case kMepc: cpu_.trap.pc = value & ~1U; break;
    case kMcause: cpu_.trap.cause = value; break;
    case kMtval: cpu_.trap.value = value; break;
    default: break;  // misa and mip have no bit that can be written
    }
}

void Core::take_interrupt() {
    const std::uint32_t pending = bus_.interrupts() & cpu_.mie;
    if (pending != 0) {
        enter_trap((pending & NPU_CORE_IRQ_EXTERNAL) != 0 ? kCauseExternal : kCauseTimer, 0);
    }
}

void Core::enter_trap(std::uint32_t cause, std::uint32_t value) {
    cpu_.trap = {cpu_.pc, cause, value};
    cpu_.mstatus = (cpu_.mstatus & kStatusMie) != 0 ? kStatusMpie : 0;
    // Trapping again on the handler's first fetch would wipe out the record of this trap.
    if (in_ram(cpu_.mtvec, 4) == nullptr) {
        state_ = State::Halted;
    } else {
        cpu_.pc = cpu_.mtvec;
        state_ = State::Running;
    }
}

}  // namespace npu::sim
