// SPDX-License-Identifier: MIT
// The operations on masks, 64 elements at a time.
#include <bit>

#include "device/sim/riscv/code.hpp"
#include "device/sim/riscv/vector/handlers.hpp"
#include "device/sim/riscv/vector/registers.hpp"

namespace npu::sim::riscv {
namespace {

using enum VectorOperation;
using Bits = std::uint64_t;

// Of the operations that give a mask. `found` is whether an earlier word had an active bit set.
Bits combine(VectorOperation operation, Bits a, Bits b, Bits active, bool& found) {
    switch (operation) {
    case Mandn: return a & ~b;
    case Mand: return a & b;
    case Mor: return a | b;
    case Mxor: return a ^ b;
    case Morn: return a | ~b;
    case Mnand: return ~(a & b);
    case Mnor: return ~(a | b);
    case Mxnor: return ~(a ^ b);
    default: break;
    }
    if (found) {
        return 0;
    }
    const Bits first = a & active & -(a & active);
    found = first != 0;
    return operation == Msof ? first : operation == Msbf ? first - 1 : first | (first - 1);
}

Word count_or_find(const std::byte* mask, const Active& active, bool finds) {
    Word count = 0;
    for (Word first = 0; first < active.end(); first += 64) {
        const Bits set = get<Bits>(mask, first / 64) & active.from<Bits>(first);
        if (finds && set != 0) {
            return first + std::countr_zero(set);
        }
        count += std::popcount(set);
    }
    return finds ? ~Word{0} : count;
}

}  // namespace

bool execute_on_masks(Context& context, const VectorInstruction& v) {
    const Active active(context, v.masked);
    const std::byte* vs2 = context.group(v.rs2);
    std::byte* vd = context.group(v.rd);

    if (v.operation == Cpop || v.operation == First) {
        context.hart.x[destination(v.rd)] = count_or_find(vs2, active, v.operation == First);
    } else if (v.operation == Iota) {
        for (Word i = 0, count = 0; i < active.end(); ++i) {
            if (active.has(i)) {
                put_element(vd, context.sew, i, count);
                count += get_bit(vs2, i) ? 1 : 0;
            }
        }
    } else {
        bool found = false;
        for (Word word = 0; 64 * word < active.end(); ++word) {
            const Bits changed = active.from<Bits>(64 * word);
            const Bits result = combine(v.operation, get<Bits>(vs2, word),
                                        get<Bits>(context.group(v.rs1), word), changed, found);
            put(vd, word, (result & changed) | (get<Bits>(vd, word) & ~changed));
        }
    }
    return true;
}

}  // namespace npu::sim::riscv
