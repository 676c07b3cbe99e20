// SPDX-License-Identifier: MIT
// What a Code holds.
#pragma once

#include <deque>
#include <vector>

#include "device/sim/riscv/decode.hpp"
#include "device/sim/riscv/floats.hpp"
#include "device/sim/riscv/hart.hpp"
#include "device/sim/riscv/vector/instruction.hpp"

namespace npu::sim::riscv {

// The register of Hart::x that stands for x0 as a destination.
constexpr std::uint8_t destination(std::uint8_t rd) {
    return rd == 0 ? 32 : rd;
}

// An instruction at its address. The next one follows it in memory.
struct Step : Instruction {
    Word pc = 0;
    std::uint8_t cycles = 0;
    std::uint8_t rs3 = 0;
    Rounding rounding = kToEven;
    bool in_library = false;
    const Step* target = nullptr;  // of a branch or jal, if an instruction starts there
    const VectorInstruction* vector = nullptr;
};

struct Code::Decoded {
    std::vector<std::byte> rom;
    Word address = 0;
    Word library_size = 0;
    // Whether an instruction can see fflags or vxsat. If none can, no path keeps them.
    bool reads_flags = false;

    std::vector<Step> steps;  // the last is EndOfCode
    std::deque<VectorInstruction> vectors;
    std::vector<const Step*> by_halfword;

    // Null unless an instruction starts there.
    const Step* find(Word pc) const {
        const Word index = std::rotr(pc - address, 1);
        return index < by_halfword.size() ? by_halfword[index] : nullptr;
    }
};

}  // namespace npu::sim::riscv
