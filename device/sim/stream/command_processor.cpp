// SPDX-License-Identifier: MIT
#include "device/sim/stream/command_processor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <concepts>
#include <cstring>
#include <optional>
#include <utility>

#include "device/sim/cores/kernel_cores.hpp"
#include "device/sim/engines/block_matmul.hpp"
#include "device/sim/engines/dma.hpp"
#include "device/sim/engines/fused.hpp"
#include "device/sim/engines/scalar/scalar.hpp"
#include "device/sim/engines/stream_matmul.hpp"
#include "device/sim/engines/tuned.hpp"
#include "device/sim/engines/workers.hpp"
#include "device/sim/stream/command.hpp"
#include "device/sim/stream/cycle_model.hpp"
#include "device/sim/stream/validate.hpp"
#include "spec/float_environment.hpp"

namespace npu::sim {
namespace {

npu_cost_config cost_config(const EngineConfig& config) {
    return {std::clamp<std::uint64_t>(config.clock_hz, 1, (1ULL << 39) - 1),
            std::max<std::uint64_t>(config.bandwidth_bytes_per_second, 1),
            std::max(config.macs_per_cycle, 1U)};
}

bool is_taken(const npu_cmd_branch& branch, const Sram& sram) {
    switch (branch.type) {
    case NPU_TYPE_BOOL:
        return (sram.entry<std::uint8_t>(branch.value, 0) != 0 ? 1U : 0U) < branch.limit;
    case NPU_TYPE_U32: return sram.entry<std::uint32_t>(branch.value, 0) < branch.limit;
    default: return branch.limit > 0;
    }
}

template <typename Descriptor, typename... Choices>
concept OneOf = (std::same_as<Descriptor, Choices> || ...);

}  // namespace

struct CommandProcessor::State {
    State(const EngineConfig& config, EngineHooks hooks)
        : sram_bytes(config.sram_bytes),
          isa(std::min(config.simd, host_isa())),
          tuned(tuned_engines(isa)),
          costs(cost_config(config)),
          trace(std::move(hooks.trace)),
          timed(std::move(hooks.timed)),
          storage(sram_bytes),
          sram(storage.data()),
          workers(config.threads, std::move(hooks.poll)),
          dma(sram, workers),
          feed(sram, workers, isa),
          streams(sram, feed, tuned != nullptr ? tuned->streams : StreamSteps{}),
          blocks(sram, workers, feed, tuned != nullptr ? tuned->blocks : BlockSteps{}),
          cores(config, hooks, {storage.data(), sram_bytes}, workers,
                {.admit = std::bind_front(&State::admit_from_kernel, this),
                 .run = std::bind_front(&State::run, this)}) {
        std::memset(storage.data(), 0, sram_bytes);
    }

    template <typename Operation>
    void compute(const Operation& operation) {
        if (tuned == nullptr || !tuned->run(operation, sram, workers)) {
            scalar::run(operation, sram, workers);
        }
    }

    template <typename Descriptor>
    void execute(const Descriptor& command, JobMemory& memory, DeviceAddress region) {
        if constexpr (OneOf<Descriptor, npu_cmd_copy>) {
            if (tuned == nullptr || !tuned->run(command, sram, workers)) {
                dma.run(command, memory, region);
            }
        } else if constexpr (OneOf<Descriptor, npu_cmd_fused>) {
            const auto multiply = [this](const Convolution& conv) { compute(conv); };
            command.region == NPU_REGION_SRAM
                ? multiply(Convolution(command))
                : run_streamed(Convolution(command), region + command.weights, command.region, feed,
                               memory, multiply);
        } else if constexpr (OneOf<Descriptor, npu_cmd_fill, npu_cmd_indexed, npu_cmd_decompress>) {
            dma.run(command, memory, region);
        } else if constexpr (OneOf<Descriptor, npu_cmd_stream_matmul>) {
            streams.run(command, memory, region);
        } else if constexpr (OneOf<Descriptor, npu_cmd_block_matmul>) {
            blocks.run(command, memory, region);
        } else if constexpr (OneOf<Descriptor, npu_cmd_conv, npu_cmd_matmul>) {
            compute(Convolution(command));
        } else if constexpr (!OneOf<Descriptor, Nop, npu_cmd_branch, npu_cmd_launch>) {
            compute(command);
        }
    }

    Admitted admit(const JobContext& job, OperandChecker& operands, const Command& command,
                   std::uint64_t now = 0) const {
        std::visit([&](const auto& c) { validate(c, operands); }, command);
        const Slot slot = schedule(job, costs, command, operands.footprint(), now);
        // A launch that resumes has its time already.
        const bool resumes =
            job.launched_cores != 0 && std::holds_alternative<npu_cmd_launch>(command);
        if (slot.finish > job.cycle_budget && !resumes) {
            throw Fault{NPU_FAULT_BUDGET, slot.finish};
        }
        return {slot, operands.footprint(), operands.region()};
    }

    Admitted admit_from_kernel(const JobContext& job, JobMemory& memory, const Command& command,
                               std::uint64_t now) const {
        OperandChecker operands(job, job.sram_size, memory);
        return admit(job, operands, command, now);
    }

    void announce(const JobContext& job, const Command& command, const Slot& slot) const {
        if (trace) {
            trace(fmt::format("{:#06x} tag {} cycles {}-{} {}", job.position, job.tag, slot.start,
                              slot.finish, describe(command)));
        }
    }

    void complete(JobContext& job, const Admitted& admitted) const {
        retire(job, admitted.slot, admitted.footprint);
        if (timed) {
            timed(job.tag, admitted.slot);
        }
    }

    void run(JobContext& job, JobMemory& memory, const Command& command, const Admitted& admitted) {
        announce(job, command, admitted.slot);
        std::visit([&](const auto& c) { execute(c, memory, admitted.region); }, command);
        complete(job, admitted);
    }

    void start_command(JobContext& job, JobMemory& memory) {
        const Command command = fetch(job, memory);
        OperandChecker operands(job, job.sram_size, memory);
        const Admitted admitted = admit(job, operands, command);
        if (const auto* launching = std::get_if<npu_cmd_launch>(&command)) {
            cores.begin(job, memory, *launching, admitted, operands.report());
            launch = {command, admitted};
            // This may be the only step of the job's turn.
            return advance_launch(job, memory);
        }
        job.launched_cores = 0;
        run(job, memory, command, admitted);
        if (AccessChecker* checker = cores.checker()) {
            checker->note_written(admitted.footprint.destination);
        }
        const auto* branch = std::get_if<npu_cmd_branch>(&command);
        job.position = branch != nullptr && is_taken(*branch, sram)
                           ? branch->target
                           : job.position + header_of(command).length;
    }

    void advance_launch(JobContext& job, JobMemory& memory) {
        const std::optional<std::uint64_t> finish = cores.advance(job, memory);
        if (!finish) {
            return;
        }
        auto& [command, admitted] = *launch;
        Slot& slot = admitted.slot;
        slot.start = std::min(job.launch_start, *finish);
        slot.finish = *finish;
        slot.issued = job.launch_issued;
        slot.cost.cycles = slot.finish - slot.start;
        if (slot.finish > job.cycle_budget) {
            throw Fault{NPU_FAULT_BUDGET, slot.finish};
        }
        announce(job, command, slot);
        complete(job, admitted);
        job.launched_cores = 0;
        job.position += sizeof(npu_cmd_launch);
    }

    std::uint32_t sram_bytes;
    Isa isa;
    const TunedEngines* tuned;
    npu_cost_config costs;
    std::function<void(std::string_view)> trace;
    std::function<void(std::uint32_t, const Slot&)> timed;
    PageBuffer storage;
    Sram sram;
    Workers workers;
    DmaEngine dma;
    WeightFeed feed;
    StreamEngine streams;
    BlockEngine blocks;
    KernelCores cores;
    std::optional<std::pair<Command, Admitted>> launch;  // the latest since the job resumed
};

CommandProcessor::CommandProcessor(const EngineConfig& config, EngineHooks hooks)
    : state_(std::make_unique<State>(config, std::move(hooks))) {}

CommandProcessor::~CommandProcessor() = default;

std::span<std::byte> CommandProcessor::sram() {
    return {state_->storage.data(), state_->sram_bytes};
}

KernelCores& CommandProcessor::cores() {
    return state_->cores;
}

void CommandProcessor::resume(const JobContext& job) {
    state_->launch.reset();
    if (AccessChecker* checker = cores().checker()) {
        checker->begin_turn(job.sram_size, true);
    }
}

bool CommandProcessor::step(JobContext& job, JobMemory& memory) {
    State& state = *state_;
    const DefaultFloatEnvironment environment;
    state.workers.begin_command();
    job.sram_size = std::min(job.sram_size, state.sram_bytes);
    if (AccessChecker* checker = cores().checker();
        checker != nullptr && job.counters.cycles == 0 && job.launched_cores == 0) {
        checker->begin_turn(job.sram_size, false);
    }
    try {
        job.launched_cores != 0 && state.launch ? state.advance_launch(job, memory)
                                                : state.start_command(job, memory);
    } catch (const Abandoned&) {
        return false;
    }
    return true;
}

void CommandProcessor::rest() {
    state_->workers.rest();
}

std::uint32_t CommandProcessor::progress() const {
    return state_->workers.progress();
}

}  // namespace npu::sim
