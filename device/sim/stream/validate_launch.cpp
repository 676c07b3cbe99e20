// SPDX-License-Identifier: MIT
#include <hw/kernel_core.h>

#include <span>

#include "device/sim/stream/validate.hpp"

namespace npu::sim {
namespace {

void require_image(const npu_kernel_image& image, std::uint32_t entry) {
    constexpr std::uint32_t kStackAlignment = 16;
    constexpr std::uint32_t kLocalEnd = NPU_KERNEL_LOCAL_BASE + NPU_KERNEL_LOCAL_SIZE;
    const std::uint32_t place = image.rom - NPU_KERNEL_ROM_BASE;
    require(place % NPU_KERNEL_ROM_SIZE == 0 &&
            place / NPU_KERNEL_ROM_SIZE < NPU_KERNEL_ROM_PLACES);
    require(image.library_size <= image.code_size && image.code_size <= image.rom_size &&
            image.rom_size <= NPU_KERNEL_ROM_SIZE);
    require((image.library_size | image.code_size | entry) % 2 == 0 &&
            entry - image.rom < image.code_size);
    require(image.data % kStackAlignment == 0 &&
            image.data >= NPU_KERNEL_LOCAL_BASE + 4 * NPU_KERNEL_STACK_ARGUMENTS &&
            image.data <= kLocalEnd && image.data_size <= kLocalEnd - image.data);
}

SramSpan span_of(const npu_kernel_operand& operand) {
    return {operand.address, operand.address + operand.size};
}

}  // namespace

void validate(const npu_cmd_launch& command, OperandChecker& operands) {
    require(command.items != 0 && command.granule != 0 && command.cores != 0);
    require(command.region != NPU_REGION_SRAM && command.report != NPU_REGION_SRAM);
    require_image(command.image, command.entry);
    for (const npu_kernel_argument& argument : command.argument) {
        require(argument.kind <= NPU_ARGUMENT_CORE);
    }
    operands.report_region(command.report);
    operands.source({.address = command.offset,
                     .run = command.image.rom_size + command.image.data_size,
                     .alignment = 1,
                     .region = command.region});

    for (const npu_kernel_operand& operand : command.operand) {
        if (operand.use == NPU_USE_NONE) {
            require_zero(operand);
            continue;
        }
        const std::uint64_t parts = operand.use == NPU_USE_PRIVATE ? command.cores : command.items;
        require(operand.use <= NPU_USE_PRIVATE && operand.step * parts <= operand.size &&
                (operand.step != 0 || operand.use != NPU_USE_PRIVATE));
        const Layout layout = Layout::array(operand.address, operand.size, 1);
        operand.use == NPU_USE_INPUT ? operands.source(layout, true)
                                     : operands.further_destination(layout);
        for (const npu_kernel_operand& earlier : std::span(command.operand, &operand)) {
            const bool are_inputs = operand.use == NPU_USE_INPUT && earlier.use == NPU_USE_INPUT;
            if (!are_inputs && span_of(operand).overlaps(span_of(earlier))) {
                throw Fault{NPU_FAULT_OVERLAP, operand.address};
            }
        }
    }
}

}  // namespace npu::sim
