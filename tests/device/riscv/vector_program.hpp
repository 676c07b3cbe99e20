// SPDX-License-Identifier: MIT
#pragma once

#include <string>
#include <vector>

#include "tests/device/riscv/rig.hpp"

namespace npu::test {

// Runs every vector instruction with every vtype, masked and not, on seeded random operands. Each
// case loads all registers afresh, and leaves a record in the SRAM.
struct VectorProgram {
    VectorProgram(unsigned seed, bool reads_flags);

    // The case whose record has this byte of the SRAM.
    std::string describe(std::size_t offset) const;

    struct Case {
        std::size_t record;
        std::string text;
    };

    Program program;
    std::string sram;
    std::vector<Case> cases;
};

}  // namespace npu::test
