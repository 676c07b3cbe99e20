// SPDX-License-Identifier: MIT
#include "device/sim/cores/grid.hpp"

#include <hw/command_cost.h>

#include <algorithm>

#include "device/sim/riscv/hart.hpp"

namespace npu::sim {

Grid::Grid(const npu_cmd_launch& launch, unsigned device_cores)
    : launch_(&launch),
      granules_(npu_divide_up(launch.items, launch.granule)),
      cores_(std::min<std::uint64_t>({granules_, launch.cores, device_cores})) {}

std::uint32_t Grid::first_item(unsigned core) const {
    return std::min<std::uint64_t>(npu_divide_up(core * granules_, cores_) * launch_->granule,
                                   launch_->items);
}

std::uint32_t Grid::argument(unsigned core, const npu_kernel_argument& argument) const {
    const std::uint32_t first = first_item(core);
    const std::uint32_t steps = argument.kind == NPU_ARGUMENT_FIRST   ? first
                                : argument.kind == NPU_ARGUMENT_COUNT ? first_item(core + 1) - first
                                                                      : core;
    return argument.value + steps * argument.step;
}

SramSpan Grid::part(unsigned core, const npu_kernel_operand& operand) const {
    if (operand.step == 0) {
        return {operand.address, operand.address + operand.size};
    }
    const auto start_of = [&](unsigned each) {
        return operand.address +
               (operand.use == NPU_USE_PRIVATE ? each : first_item(each)) * operand.step;
    };
    return {start_of(core), start_of(core + 1)};
}

void Grid::assign_owners(std::uint32_t sram_size, std::vector<std::uint8_t>& owners) const {
    using riscv::kGranuleBytes;
    constexpr std::size_t kPadding = 64;
    owners.assign(npu_divide_up(sram_size, kGranuleBytes) + kPadding, riscv::kReadByAll);
    const auto assign = [&](std::size_t begin, std::size_t end, std::uint8_t owner) {
        std::fill_n(&owners[begin], end > begin ? end - begin : 0, owner);
    };
    for (const npu_kernel_operand& operand : launch_->operand) {
        if (!is_written(operand)) {
            continue;
        }
        assign(operand.address / kGranuleBytes,
               npu_divide_up(operand.address + operand.size, kGranuleBytes), riscv::kContested);
        for (unsigned core = 0; core < cores_ && operand.step != 0; ++core) {
            const auto [begin, end] = part(core, operand);
            assign(npu_divide_up(begin, kGranuleBytes), end / kGranuleBytes, core + 1);
        }
    }
}

}  // namespace npu::sim
