// SPDX-License-Identifier: MIT
#include "device/sim/stream/command_processor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cfenv>
#include <concepts>
#include <cstring>
#include <utility>

#include "device/sim/engines/avx2/avx2.hpp"
#include "device/sim/engines/avx512/avx512.hpp"
#include "device/sim/engines/block_matmul.hpp"
#include "device/sim/engines/dma.hpp"
#include "device/sim/engines/scalar/scalar.hpp"
#include "device/sim/engines/stream_matmul.hpp"
#include "device/sim/engines/workers.hpp"
#include "device/sim/stream/command.hpp"
#include "device/sim/stream/cycle_model.hpp"
#include "device/sim/stream/validate.hpp"

namespace npu::sim {
namespace {

// The calling program may have chosen another rounding mode, or to flush subnormals to zero.
class DefaultFloatEnvironment {
public:
#ifdef __x86_64__
    // No engine uses the x87 unit, whose state takes longer to swap than a small command to run.
    DefaultFloatEnvironment() : saved_(__builtin_ia32_stmxcsr()) {
        __builtin_ia32_ldmxcsr(kDefault);
    }
    ~DefaultFloatEnvironment() {
        __builtin_ia32_ldmxcsr(saved_);
    }

private:
    static constexpr unsigned kDefault = 0x1f80;  // to nearest, with every exception masked
    unsigned saved_;
#else
    DefaultFloatEnvironment() {
        std::fegetenv(&saved_);
        std::fesetenv(FE_DFL_ENV);
    }
    ~DefaultFloatEnvironment() {
        std::fesetenv(&saved_);
    }

private:
    std::fenv_t saved_;
#endif
};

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
          costs(cost_config(config)),
          trace(std::move(hooks.trace)),
          storage(sram_bytes),
          sram(storage.data()),
          workers(config.threads, std::move(hooks.poll)),
          dma(sram, workers),
          feed(sram, workers, isa),
          streams(sram, feed, isa),
          blocks(sram, workers, feed, isa) {
        std::memset(storage.data(), 0, sram_bytes);
    }

    template <typename Operation>
    void compute(const Operation& operation) {
#ifdef __x86_64__
        if (isa >= Isa::Avx512 && avx512::run(operation, sram, workers)) {
            return;
        }
        if (isa >= Isa::Avx2 && avx2::run(operation, sram, workers)) {
            return;
        }
#endif
        scalar::run(operation, sram, workers);
    }

    template <typename Descriptor>
    void execute(const Descriptor& command, JobMemory& memory, DeviceAddress region) {
        if constexpr (OneOf<Descriptor, npu_cmd_copy, npu_cmd_fill, npu_cmd_indexed,
                            npu_cmd_decompress>) {
            dma.run(command, memory, region);
        } else if constexpr (OneOf<Descriptor, npu_cmd_stream_matmul>) {
            streams.run(command, memory, region);
        } else if constexpr (OneOf<Descriptor, npu_cmd_block_matmul>) {
            blocks.run(command, memory, region);
        } else if constexpr (OneOf<Descriptor, npu_cmd_conv, npu_cmd_matmul>) {
            compute(Convolution(command));
        } else if constexpr (!OneOf<Descriptor, Nop, npu_cmd_branch>) {
            compute(command);
        }
    }

    std::uint32_t sram_bytes;
    Isa isa;
    npu_cost_config costs;
    std::function<void(std::string_view)> trace;
    PageBuffer storage;
    Sram sram;
    Workers workers;
    DmaEngine dma;
    WeightFeed feed;
    StreamEngine streams;
    BlockEngine blocks;
};

CommandProcessor::CommandProcessor(const EngineConfig& config, EngineHooks hooks)
    : state_(std::make_unique<State>(config, std::move(hooks))) {}

CommandProcessor::~CommandProcessor() = default;

std::span<std::byte> CommandProcessor::sram() {
    return {state_->storage.data(), state_->sram_bytes};
}

bool CommandProcessor::step(JobContext& job, JobMemory& memory) {
    State& state = *state_;
    const DefaultFloatEnvironment environment;
    state.workers.begin_command();

    const Command command = fetch(job, memory);
    OperandChecker operands(job, std::min(job.sram_size, state.sram_bytes), memory);
    std::visit([&](const auto& c) { validate(c, operands); }, command);

    const Slot slot = schedule(job, state.costs, command, operands.footprint());
    if (slot.finish > job.cycle_budget) {
        throw Fault{NPU_FAULT_BUDGET, slot.finish};
    }
    if (state.trace) {
        state.trace(fmt::format("{:#06x} tag {} cycles {}-{} {}", job.position, job.tag, slot.start,
                                slot.finish, describe(command)));
    }

    try {
        std::visit([&](const auto& c) { state.execute(c, memory, operands.region()); }, command);
    } catch (const Abandoned&) {
        return false;
    }
    retire(job, slot, operands.footprint());
    const auto* branch = std::get_if<npu_cmd_branch>(&command);
    job.position = branch != nullptr && is_taken(*branch, state.sram)
                       ? branch->target
                       : job.position + header_of(command).length;
    return true;
}

void CommandProcessor::rest() {
    state_->workers.rest();
}

std::uint32_t CommandProcessor::progress() const {
    return state_->workers.progress();
}

}  // namespace npu::sim
