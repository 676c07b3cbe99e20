// SPDX-License-Identifier: MIT
#include "umd/runtime/profile.hpp"

#include <algorithm>
#include <array>

#include "umd/common/error.hpp"
#include "umd/program/kernel_report.hpp"
#include "umd/runtime/budget.hpp"
#include "umd/runtime/timing.hpp"

namespace npu::umd {
namespace {

std::uint64_t finish_of(const npu_sim_timing& command) {
    return command.start + command.cost.cycles;
}

// A cycle goes to the layer on the MAC array, or else on the vector lanes, or else on the kernel
// cores, or else on the DMA engine, or else to the one whose command starts next.
void share_cycles(const std::vector<npu_sim_timing>& commands, std::vector<LayerProfile>& layers) {
    constexpr std::array kPrecedence{NPU_ENGINE_MAC, NPU_ENGINE_VECTOR, NPU_ENGINE_CORES,
                                     NPU_ENGINE_DMA, NPU_ENGINE_NONE};
    std::array<std::size_t, kPrecedence.size()> next{};  // each engine's first unfinished command
    for (std::uint64_t now = 0;;) {
        const npu_sim_timing* owner = nullptr;
        const npu_sim_timing* upcoming = nullptr;
        for (const npu_engine engine : kPrecedence) {
            std::size_t& at = next[engine];
            while (at < commands.size() &&
                   (commands[at].engine != engine || finish_of(commands[at]) <= now)) {
                ++at;
            }
            if (at == commands.size()) {
                continue;
            }
            if (commands[at].start <= now) {
                owner = &commands[at];
                break;
            }
            if (upcoming == nullptr || commands[at].start < upcoming->start) {
                upcoming = &commands[at];
            }
        }
        if (owner == nullptr && upcoming == nullptr) {
            return;
        }
        const std::uint64_t until = std::min(owner != nullptr ? finish_of(*owner) : UINT64_MAX,
                                             upcoming != nullptr ? upcoming->start : UINT64_MAX);
        layers[(owner != nullptr ? owner : upcoming)->tag].figures.cycles += until - now;
        now = until;
    }
}

void add_span(LayerProfile& layer, npu_engine engine, std::uint64_t start, std::uint64_t cycles) {
    npu_node_profile& figures = layer.figures;
    // Of equals, the first is the bound.
    const std::array<std::pair<npu_engine, std::uint64_t*>, 4> busy{
        {{NPU_ENGINE_DMA, &figures.dma_cycles},
         {NPU_ENGINE_MAC, &figures.mac_cycles},
         {NPU_ENGINE_VECTOR, &figures.vector_cycles},
         {NPU_ENGINE_CORES, &figures.core_cycles}}};
    *busy[engine - NPU_ENGINE_DMA].second += cycles;
    figures.bound =
        std::ranges::max_element(busy, {}, [](const auto& each) { return *each.second; })->first;
    layer.spans.push_back({start, start + cycles, engine});
}

void add_command(LayerProfile& layer, const npu_sim_timing& command,
                 const npu_cost_config& config) {
    const auto engine = static_cast<npu_engine>(command.engine);
    const npu_cost& cost = command.cost;
    if (engine == NPU_ENGINE_NONE) {
        return;
    }
    layer.figures.macs += cost.macs;
    layer.figures.bytes_read += cost.bytes_read;
    layer.figures.bytes_written += cost.bytes_written;
    add_span(layer, engine, command.start, cost.cycles);
    if (engine == NPU_ENGINE_MAC && cost.bytes_read != 0) {
        // Its weights stream in meanwhile. If they are what it waits for, they take all its time.
        const npu_cost weights = npu_transfer_cost(&config, 0, cost.bytes_read, 0);
        add_span(layer, NPU_ENGINE_DMA, command.start, NPU_PIPELINE_CYCLES + weights.cycles);
    }
}

}  // namespace

std::vector<LayerProfile> profile(const Program& program, const Backend& backend,
                                  std::span<const void* const> inputs) {
    const DeviceInfo& device = backend.info();
    check_runs_on(program, device.command_set, static_cast<std::uint32_t>(device.features),
                  device.sram_bytes);
    const npu_cost_config config = costs_of(device);
    Timeline timeline = time_commands(program, device);
    if (!timeline.failure.empty()) {
        fail(ErrorKind::InvalidModel, "the program cannot run; in the cycle model, {}",
             timeline.failure);
    }
    if (!program.kernel_files.empty()) {
        timeline =
            observe_run(program, device, budget_for(program, device, backend.limits()), inputs);
        if (!timeline.failure.empty()) {
            fail(ErrorKind::JobFailed, "its kernels must run to be timed, and on {} {}",
                 inputs.empty() ? "inputs of zeros" : "these inputs", timeline.failure);
        }
    }
    std::vector<npu_sim_timing>& commands = timeline.commands;
    std::vector<LayerProfile> layers(program.layers.size());
    for (npu_sim_timing& command : commands) {
        command.tag = std::min<std::size_t>(command.tag, program.layers.size());
        layers.resize(std::max<std::size_t>(layers.size(), command.tag + 1));
        add_command(layers[command.tag], command, config);
    }
    share_cycles(commands, layers);
    for (const auto& [tag, spent] : timeline.spent) {
        if (tag < program.layers.size() && program.layers[tag].kernel_file >= 0) {
            layers[tag].lines =
                hottest_lines(program.kernel_files[program.layers[tag].kernel_file], spent);
        }
    }
    return layers;
}

}  // namespace npu::umd
