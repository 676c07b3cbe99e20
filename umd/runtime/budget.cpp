// SPDX-License-Identifier: MIT
#include "umd/runtime/budget.hpp"

#include <npu/npu.h>

#include <algorithm>

#include "umd/common/error.hpp"
#include "umd/runtime/timing.hpp"

namespace npu::umd {
namespace {

// Where the data decide how long a run takes. It ends an endless loop within seconds.
constexpr std::uint64_t kLeastOpenBudget = 1 << 28;

std::uint64_t allowed_to_kernels(const Program& program, const DeviceInfo& device,
                                 std::uint64_t most) {
    std::uint64_t cycles = 0;
    for (const npu_sim_timing& command : time_commands(program, device).commands) {
        if (command.engine == NPU_ENGINE_CORES && command.tag < program.layers.size()) {
            cycles += std::min(program.layers[command.tag].launch_budget, most - cycles);
        }
    }
    return cycles;
}

}  // namespace

// The cycle model knows the most that a stream can cost before it runs, but for its kernels and the
// passes of a loop that the data end. Without those the budget is only a backstop.
std::uint64_t budget_for(const Program& program, const DeviceInfo& device,
                         const DeviceLimits& limits) {
    const npu_sim_dry_outcome outcome = time_run(program, device);
    const std::uint64_t most = limits.max_cycle_budget;
    std::uint64_t cycles = outcome.cycles;
    if (cycles > most) {
        fail(ErrorKind::Unsupported, "a run takes {} modelled cycles, and the limit of a job is {}",
             cycles, most);
    }
    const bool has_kernels = !program.kernel_files.empty();
    if (has_kernels) {
        cycles += allowed_to_kernels(program, device, most - cycles);
    }
    if (outcome.has_open_loop != 0) {
        const auto passes = std::min<std::uint64_t>(program.loop_limit, most / (cycles + 1));
        return std::clamp(cycles * (passes + 1), kLeastOpenBudget, most);
    }
    if (has_kernels) {
        const std::uint64_t raised = std::max(program.loop_limit / kDefaultLoopLimit, 1U);
        return std::min(std::max(2 * cycles, kLeastOpenBudget) * raised, most);
    }
    return std::clamp(2 * cycles, limits.default_cycle_budget, most);
}

}  // namespace npu::umd
