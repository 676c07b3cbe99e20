// SPDX-License-Identifier: MIT
#include "device/sim/riscv/csr.hpp"

#include <optional>

#include "device/sim/riscv/code.hpp"
#include "device/sim/riscv/context.hpp"

namespace npu::sim::riscv {
namespace {

enum Csr : Word {
    kFflags = 0x001,
    kFrm = 0x002,
    kFcsr = 0x003,
    kVstart = 0x008,
    kVxsat = 0x009,
    kVxrm = 0x00a,
    kVcsr = 0x00f,
    kVl = 0xc20,
    kVtype = 0xc21,
    kVlenb = 0xc22,
};

std::optional<Word> read_csr(const Hart& hart, Word number) {
    switch (number) {
    case kFflags: return bits(hart.fcsr, 4, 0);
    case kFrm: return bits(hart.fcsr, 7, 5);
    case kFcsr: return hart.fcsr;
    case kVstart: return 0;
    case kVxsat: return bits(hart.vcsr, 0, 0);
    case kVxrm: return bits(hart.vcsr, 2, 1);
    case kVcsr: return hart.vcsr;
    case kVl: return hart.vl;
    case kVtype: return hart.vtype;
    case kVlenb: return kVectorRegisterBytes;
    default: return std::nullopt;
    }
}

bool write_csr(Context& context, Word number, Word value) {
    Hart& hart = context.hart;
    switch (number) {
    case kFflags: context.set_fcsr(bits(hart.fcsr, 7, 5, 5) | bits(value, 4, 0)); break;
    case kFrm: context.set_fcsr(bits(value, 2, 0, 5) | bits(hart.fcsr, 4, 0)); break;
    case kFcsr: context.set_fcsr(value); break;
    case kVstart: return value == 0;  // no instruction is ever left half done
    case kVxsat: hart.vcsr = bits(hart.vcsr, 2, 1, 1) | bits(value, 0, 0); break;
    case kVxrm: hart.vcsr = bits(value, 1, 0, 1) | bits(hart.vcsr, 0, 0); break;
    case kVcsr: hart.vcsr = bits(value, 2, 0); break;
    default: return false;
    }
    return true;
}

}  // namespace

bool reads_flags(Word instruction) {
    const Word csr = bits(instruction, 31, 20);
    return bits(instruction, 13, 12) != 0 && bits(instruction, 11, 7) != 0 &&
           (csr == kFflags || csr == kFcsr || csr == kVxsat || csr == kVcsr);
}

bool reads_vlenb(Word instruction) {
    return bits(instruction, 31, 20) == kVlenb && bits(instruction, 19, 12) == 2;
}

bool execute_system(Context& context, Word instruction) {
    if (instruction == kEcall) {
        return context.halt(Stop::Reason::Service);
    }
    if (instruction == kEbreak) {
        return context.raise(NPU_KERNEL_BREAKPOINT);
    }

    enum Change { kNone, kWrite, kSet, kClear };
    const auto change = static_cast<Change>(bits(instruction, 13, 12));
    const Word csr = bits(instruction, 31, 20);
    const Word source = bits(instruction, 19, 15);
    const Word operand = bits(instruction, 14, 14) != 0 ? source : context.hart.x[source];

    const auto old = read_csr(context.hart, csr);
    if (change == kNone || !old) {
        return context.raise(NPU_KERNEL_ILLEGAL_INSTRUCTION);
    }
    const Word value = change == kWrite ? operand
                       : change == kSet ? *old | operand
                                        : *old & ~operand;
    if ((change == kWrite || source != 0) && !write_csr(context, csr, value)) {
        return context.raise(NPU_KERNEL_ILLEGAL_INSTRUCTION);
    }
    context.hart.x[destination(bits(instruction, 11, 7))] = *old;
    return true;
}

}  // namespace npu::sim::riscv
