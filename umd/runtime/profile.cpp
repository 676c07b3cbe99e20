// SPDX-License-Identifier: MIT
#include "umd/runtime/profile.hpp"

#include <npu_sim_timing.h>

#include <algorithm>
#include <array>

#include "umd/common/error.hpp"
#include "umd/runtime/failure.hpp"

namespace npu::umd {
namespace {

npu_cost_config costs_of(const DeviceInfo& device) {
    return {device.clock_hz, device.bandwidth, device.macs_per_cycle};
}

// Gives the number of commands that pass, and describes as many as `timings` holds.
std::size_t time_job(const Program& program, const npu_cost_config& config,
                     std::span<npu_sim_timing> timings, npu_sim_dry_outcome& outcome) {
    std::vector<std::uint64_t> regions(kFirstTensorRegion);
    regions[kConstantsRegion] = program.constants.bytes.size();
    regions[kScratchRegion] = program.scratch_bytes;
    for (const TensorInfo& tensor : program.tensors) {
        regions.push_back(tensor.byte_size());
    }
    for (const SharedBlock& block : program.shared) {
        regions.push_back(block.size);
    }
    const npu_sim_dry_job job{program.stream.bytes.data(), regions.data(),
                              static_cast<std::uint32_t>(program.stream.bytes.size()),
                              static_cast<std::uint32_t>(regions.size()), program.sram_bytes};
    return npu_sim_time_job(&config, &job, timings.data(), timings.size(), &outcome);
}

std::vector<npu_sim_timing> time_commands(const Program& program, const npu_cost_config& config) {
    npu_sim_dry_outcome outcome{};
    std::vector<npu_sim_timing> timings(time_job(program, config, {}, outcome));
    if (outcome.fault != NPU_FAULT_NONE) {
        const Failure failure{Failure::Cause::Fault, outcome.fault, outcome.address,
                              outcome.stream_offset, outcome.tag};
        fail(ErrorKind::InvalidModel, "the program cannot run; in the cycle model, {}",
             describe(failure, {}));
    }
    time_job(program, config, timings, outcome);
    return timings;
}

std::uint64_t finish_of(const npu_sim_timing& command) {
    return command.start + command.cost.cycles;
}

// A cycle goes to the layer on the MAC array, or else on the vector lanes, or else on the DMA
// engine, or else to the one whose command starts next.
void share_cycles(const std::vector<npu_sim_timing>& commands, std::vector<LayerProfile>& layers) {
    constexpr std::array kPrecedence{NPU_ENGINE_MAC, NPU_ENGINE_VECTOR, NPU_ENGINE_DMA,
                                     NPU_ENGINE_NONE};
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
    std::uint64_t& busy = engine == NPU_ENGINE_DMA   ? figures.dma_cycles
                          : engine == NPU_ENGINE_MAC ? figures.mac_cycles
                                                     : figures.vector_cycles;
    busy += cycles;
    figures.bound = figures.dma_cycles >= std::max(figures.mac_cycles, figures.vector_cycles)
                        ? NPU_ENGINE_DMA
                    : figures.mac_cycles >= figures.vector_cycles ? NPU_ENGINE_MAC
                                                                  : NPU_ENGINE_VECTOR;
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

RunTime time_run(const Program& program, const DeviceInfo& device) {
    npu_sim_dry_outcome outcome{};
    time_job(program, costs_of(device), {}, outcome);
    return {outcome.cycles, outcome.has_open_loop != 0};
}

std::vector<LayerProfile> profile(const Program& program, const DeviceInfo& device) {
    check_runs_on(program, device.command_set, static_cast<std::uint32_t>(device.features),
                  device.sram_bytes);
    const npu_cost_config config = costs_of(device);
    std::vector<npu_sim_timing> commands = time_commands(program, config);
    std::vector<LayerProfile> layers(program.layers.size());
    for (npu_sim_timing& command : commands) {
        command.tag = std::min<std::size_t>(command.tag, program.layers.size());
        layers.resize(std::max<std::size_t>(layers.size(), command.tag + 1));
        add_command(layers[command.tag], command, config);
    }
    share_cycles(commands, layers);
    return layers;
}

}  // namespace npu::umd
