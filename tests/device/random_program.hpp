// SPDX-License-Identifier: MIT
#pragma once

#include <hw/core.h>

#include <cstdint>
#include <vector>

namespace npu::test {

// An RV32IMC program of random instructions that runs both on the control core and under Linux.
// It records all registers every few instructions, and ends with write(1, kResults, kResultsSize)
// and exit(0), so that the first ecall marks its end.
struct RandomProgram {
    static constexpr std::uint32_t kEntry = NPU_CORE_RAM_BASE;
    static constexpr std::uint32_t kResults = NPU_CORE_RAM_BASE + 0x10000;
    static constexpr std::uint32_t kScratchSize = 0x2000;
    static constexpr std::uint32_t kRecords = 150;
    static constexpr std::uint32_t kRecordSize = 32 * 4;
    // The memory that loads and stores use, and then the records.
    static constexpr std::uint32_t kResultsSize = kScratchSize + kRecords * kRecordSize;

    explicit RandomProgram(unsigned seed);

    std::vector<std::uint8_t> memory;  // from NPU_CORE_RAM_BASE
};

}  // namespace npu::test
