// SPDX-License-Identifier: MIT
// A vector instruction, taken apart once for every vtype that it may meet.
#pragma once

#include <hw/kernel_core.h>

#include <array>
#include <cstdint>
#include <optional>

#include "device/sim/riscv/encoding.hpp"
#include "device/sim/riscv/vector/operations.hpp"

namespace npu::sim::riscv {

// A configuration is all that decides whether an instruction is legal: the low five bits of vtype,
// or kNoVtype, and with them kBadRounding if frm is reserved.
inline constexpr unsigned kNoVtype = 31;
inline constexpr unsigned kBadRounding = 32;

// Widths of elements are given as the log2 of their bytes.
inline constexpr int kWidths = 3;

constexpr int sew_of(Word vtype) {
    return bits(vtype, 4, 3);
}

// Zero if this core does not have that vtype.
constexpr Word vlmax_of(Word vtype) {
    const int sew = sew_of(vtype);
    const auto lmul = static_cast<int>(sign_extend(vtype, 3));
    const bool supported = (vtype & ~0xdfU) == 0 && sew < kWidths && sew - lmul < kWidths;
    return supported ? NPU_KERNEL_VLEN >> (3 + sew - lmul) : 0;
}

// It takes `fixed` cycles, and 2^shift more for each 1024 of vl times `weight` or part of that.
struct VectorCost {
    std::array<std::uint16_t, 4> weight;  // by SEW
    std::uint8_t fixed;
    std::uint8_t shift;
};

struct VectorInstruction {
    enum class Source : std::uint8_t { Vector, Integer, Float };

    std::uint64_t legal;  // a bit for each configuration
    VectorOperation operation;
    Shape shape;
    bool masked;
    Source source;  // of the operand in the field of vs1; Integer is x[rs1] + immediate
    std::uint8_t rd;
    std::uint8_t rs1;
    std::uint8_t rs2;
    std::int8_t immediate;

    bool stores;
    std::uint8_t width;   // of the elements in memory, or else of the indices
    std::uint8_t fields;  // of a segment, or how many whole registers

    VectorCost cost;
};

// Of any word but vsetvl and its like. Gives nothing if it is illegal in every configuration.
std::optional<VectorInstruction> decode_vector(Word word);

}  // namespace npu::sim::riscv
