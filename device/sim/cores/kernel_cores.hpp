// SPDX-License-Identifier: MIT
// The kernel cores, and the unit that runs a launch on them.
//
// No result depends on the host's threads, not even that of a kernel with a race. Cores run side by
// side only within SRAM that is theirs alone, or that no core may write. One that needs anything
// else, be it other SRAM or a service, stops there. Those are then dealt with one at a time, in the
// order of the cores' modelled clocks.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "device/sim/cores/access_checker.hpp"
#include "device/sim/cores/context.hpp"
#include "device/sim/cores/core_debugger.hpp"
#include "device/sim/cores/grid.hpp"
#include "device/sim/cores/image.hpp"
#include "device/sim/engines/workers.hpp"
#include "device/sim/stream/command_processor.hpp"
#include "device/sim/stream/cycle_model.hpp"

namespace npu::sim {

// A command that has passed its checks.
struct Admitted {
    Slot slot;
    Footprint footprint;
    DeviceAddress region;  // of its memory operand
};

class KernelCores {
public:
    // How the commands that kernels issue get to the engines. Both may throw a Fault.
    struct Engines {
        std::function<Admitted(const JobContext&, JobMemory&, const Command&, std::uint64_t now)>
            admit;
        std::function<void(JobContext&, JobMemory&, const Command&, const Admitted&)> run;
    };

    KernelCores(const EngineConfig& config, const EngineHooks& hooks, std::span<std::byte> sram,
                Workers& workers, Engines engines);

    // Null unless the checking mode is on.
    AccessChecker* checker() { return checker_ ? &*checker_ : nullptr; }

    // Starts a valid launch, or goes on with it if the job is within one.
    void begin(JobContext& job, JobMemory& memory, const npu_cmd_launch& launch,
               const Admitted& admitted, const npu_region& report);
    // Does a bounded part of the launch, or throws a Fault. Once it has ended, gives the cycle at
    // which it did.
    std::optional<std::uint64_t> advance(JobContext& job, JobMemory& memory);

    // Those of the launch that the job is within.
    std::span<CoreContext> contexts(const JobContext& job);
    // Of the latest launch, or null.
    const Image* image() const { return image_; }

private:
    class Watcher;
    using Status = CoreContext::Status;

    void start(unsigned core, std::uint64_t cycle);
    bool is_debugged() const {
        return debugger_ != nullptr && debugger_->is_attached() && !has_shown_failure_;
    }
    Actor actor(unsigned core) const { return {core, image_->code.blame(contexts_[core].hart)}; }
    void charge(std::uint32_t pc, std::uint64_t cycles) {
        if (const std::uint32_t halfword = (pc - launch_.image.rom) / 2;
            halfword < charged_.size()) {
            charged_[halfword] += cycles;
        }
    }
    std::optional<unsigned> earliest() const;
    void begin_turns(unsigned core);
    bool run_turns(const JobContext& job);
    riscv::Memory memory_of(const JobContext& job, unsigned core);
    void run_turn(const JobContext& job, unsigned core, riscv::Watcher* watcher);
    std::optional<std::uint64_t> gather(const JobContext& job);

    void fail(unsigned core, npu_kernel_cause cause, std::uint32_t value, Actor other = {});
    void fail(unsigned core, npu_kernel_cause cause, std::uint32_t value, Actor other,
              const Fault& fault);
    void fail(unsigned core, const Finding& finding);
    void fail(unsigned core, const Fault& fault);
    [[noreturn]] void end_job(const JobContext& job, JobMemory& memory, unsigned core);

    // services.cpp
    void serve(JobContext& job, JobMemory& memory, unsigned core);
    std::span<const std::byte> bytes_at(const JobContext& job, unsigned core, std::uint32_t address,
                                        std::uint32_t size) const;
    void issue(JobContext& job, JobMemory& memory, unsigned core);
    std::uint64_t wait(unsigned core, std::uint32_t ticket);
    void retire_call(unsigned core, std::uint64_t ready);

    Isa isa_;
    CoreDebugger* debugger_;
    std::function<void(std::uint32_t tag, std::uint32_t pc, std::uint64_t cycles)> spent_;
    std::span<std::byte> sram_;
    Workers& workers_;
    Engines engines_;
    std::optional<AccessChecker> checker_;
    ImageCache images_;
    unsigned device_cores_;
    std::vector<CoreContext> contexts_;  // empty until they are first needed

    // Of the present launch. These follow from its command.
    npu_cmd_launch launch_{};
    npu_region report_{};
    std::optional<Grid> grid_;
    const Image* image_ = nullptr;
    std::vector<std::uint8_t> owners_;
    std::vector<std::uint64_t> charged_;  // for `spent_`: cycles by halfword of the code

    bool has_shown_failure_ = false;  // to the debugger, in the present launch
};

}  // namespace npu::sim
