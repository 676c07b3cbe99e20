// SPDX-License-Identifier: MIT
// How a launch's items, arguments and operands are shared out among its cores.
#pragma once

#include <hw/commands.h>

#include <cstdint>
#include <vector>

#include "device/sim/stream/footprint.hpp"

namespace npu::sim {

class Grid {
public:
    // The launch is valid, and outlives this.
    Grid(const npu_cmd_launch& launch, unsigned device_cores);

    const npu_cmd_launch& launch() const { return *launch_; }
    unsigned cores() const { return cores_; }

    std::uint32_t argument(unsigned core, const npu_kernel_argument& argument) const;
    SramSpan part(unsigned core, const npu_kernel_operand& operand) const;

    // For riscv::Memory, in which core n is the owner n + 1.
    void assign_owners(std::uint32_t sram_size, std::vector<std::uint8_t>& owners) const;

private:
    std::uint32_t first_item(unsigned core) const;

    const npu_cmd_launch* launch_;
    std::uint64_t granules_;
    unsigned cores_;
};

inline bool is_written(const npu_kernel_operand& operand) {
    return operand.use > NPU_USE_INPUT;
}

}  // namespace npu::sim
