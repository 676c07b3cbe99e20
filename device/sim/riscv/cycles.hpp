// SPDX-License-Identifier: MIT
// The cycle model of a kernel core, which runs one instruction at a time and has no caches.
#pragma once

#include <algorithm>
#include <cstdint>

#include "device/sim/riscv/decode.hpp"
#include "device/sim/riscv/vector/instruction.hpp"

namespace npu::sim::riscv {

// On top of its own, for a jump or a taken branch.
inline constexpr unsigned kTakenCycles = 1;

constexpr std::uint8_t scalar_cycles(Operation operation) {
    using enum Operation;
    if (operation >= Mul && operation <= Mulhu) {
        return 2;
    }
    if (operation >= Div && operation <= Remu) {
        return 16;
    }
    return operation == Fdiv || operation == Fsqrt ? 12 : 1;
}

// How many elements the instruction gets through in a cycle, as 1024 over that.
constexpr unsigned weight_of(const VectorInstruction& v, int sew) {
    using enum VectorOperation;
    constexpr unsigned kOneElement = 1024;
    constexpr unsigned kOneByteOfMemory = kOneElement / 64;
    switch (v.operation) {
    case MoveToX:
    case MoveToF:
    case MoveToFirst:
    case MoveWhole:
    case WholeRegisters: return 0;

    case MaskBytes: return kOneByteOfMemory / 8;
    case UnitStride: return kOneByteOfMemory << v.width;
    case FaultOnlyFirst:
        return v.fields == 1 ? kOneByteOfMemory << v.width : kOneElement * v.fields;
    case Segments:
    case Strided:
    case Indexed: return kOneElement * v.fields;

    case Fredosum:
    case Gather16:
    case Compress: return kOneElement / 4;
    default: break;
    }
    if (v.operation == Gather && v.source == VectorInstruction::Source::Vector) {
        return kOneElement / 4;
    }
    // A register of the widest operand.
    const auto bits_of = [&](Operand operand) {
        return operand >= Operand::Same ? 8U << width_of(operand, sew) : 1U;
    };
    return std::max(bits_of(v.shape.vd), bits_of(v.shape.vs2));
}

constexpr VectorCost cost_of(const VectorInstruction& v) {
    using enum VectorOperation;
    VectorCost cost{.weight = {}, .fixed = 1, .shift = 0};
    for (int sew = 0; sew < kWidths; ++sew) {
        cost.weight[sew] = weight_of(v, sew);
    }
    if (v.operation == MoveWhole || v.operation == WholeRegisters) {
        cost.fixed += v.operation == MoveWhole ? v.fields : 2 * v.fields;
    }
    if ((v.operation >= Divu && v.operation <= Rem) ||
        (v.operation >= Fdiv && v.operation <= Fsqrt)) {
        cost.shift = 3;
    }
    return cost;
}

constexpr unsigned vector_cycles(const VectorCost& cost, int sew, Word vl) {
    return cost.fixed + ((vl * cost.weight[sew] + 1023) / 1024 << cost.shift);
}

}  // namespace npu::sim::riscv
