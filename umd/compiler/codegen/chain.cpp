// SPDX-License-Identifier: MIT
#include "umd/compiler/codegen/chain.hpp"

#include <hw/command_cost.h>

#include <algorithm>

#include "spec/functions.hpp"

namespace npu::umd {
namespace {

Placed with_all_dimensions(Placed placed) {
    while (placed.rank() < NPU_DIMS) {
        static_cast<View&>(placed) = placed.with_axis(0);
    }
    return placed;
}

npu_operand in_sram(npu_operand operand, const Placed& placed) {
    operand.block = with_all_dimensions(placed).block();
    operand.type = device_type(placed.type);
    return operand;
}

}  // namespace

std::int64_t steps_of(const kernel::Elementwise& chain) {
    std::int64_t steps = chain.sums ? 1 : 0;
    for (const npu_chain_step& step : chain.steps) {
        steps += npu_function_steps(step.function);
    }
    return steps;
}

npu_cmd_chain chain_command(const kernel::Elementwise& chain, std::span<const Placed> operands,
                            const Placed& output) {
    const Placed to = with_all_dimensions(output);
    npu_cmd_chain command{.header = {NPU_OP_CHAIN, sizeof command},
                          .output = to.block(),
                          .steps = static_cast<__u8>(chain.steps.size()),
                          .compute_type = device_type(chain.compute_type),
                          .sums = chain.sums,
                          .result = chain.result};
    to.write_extent(command.extent);
    for (std::size_t i = 0; i < operands.size(); ++i) {
        command.operand[i] = in_sram(chain.operands[i], operands[i]);
    }
    std::ranges::copy(chain.constants, command.constant);
    std::ranges::copy(chain.steps, command.step);
    return command;
}

void emit_chain(Emitter& emitter, const kernel::Elementwise& chain,
                std::span<const Placed> operands, const Placed& output) {
    if (chain.steps.size() > 1 || chain.sums) {
        emitter.need_command_set(3);
        return emitter.emit(NPU_OP_CHAIN, chain_command(chain, operands, output));
    }
    const npu_chain_step& step = chain.steps[0];
    const Placed to = with_all_dimensions(output);
    npu_cmd_elementwise command{.output = to.block(),
                                .function = step.function,
                                .compute_type = device_type(chain.compute_type),
                                .result = chain.result};
    to.write_extent(command.extent);
    for (unsigned i = 0; i < spec::arity(step.function, command.compute_type); ++i) {
        const std::size_t value = step.value[i];
        command.operand[i] =
            value < NPU_CHAIN_OPERANDS
                ? in_sram(chain.operands[value], operands[value])
                : npu_operand{.block = {NPU_SRAM_NONE},
                              .immediate = chain.constants[value - NPU_CHAIN_OPERANDS]};
    }
    emitter.need_command_set(step.function == NPU_FN_LOGISTIC ? 3
                             : step.function == NPU_FN_POW    ? 2
                                                              : 1);
    emitter.emit(NPU_OP_ELEMENTWISE, command);
}

}  // namespace npu::umd
