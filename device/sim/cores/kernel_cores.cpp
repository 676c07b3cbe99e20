// SPDX-License-Identifier: MIT
#include "device/sim/cores/kernel_cores.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "device/sim/cores/probe.hpp"
#include "device/sim/cores/report.hpp"

namespace npu::sim {
namespace {

// Long enough to repay handing it to another thread.
constexpr std::uint64_t kTurnCycles = 1 << 15;
// Short, since a core that waits for another in a loop spends all of it.
constexpr std::uint64_t kOwnTurnCycles = 1 << 10;

}  // namespace

class KernelCores::Watcher final : public riscv::Watcher {
public:
    Watcher(KernelCores& cores, unsigned core, const JobContext& job)
        : cores_(cores), debugger_(cores.is_debugged() ? cores.debugger_ : nullptr), job_(job) {
        actor_.core = core;
    }

    bool may_execute(const riscv::Hart& hart) override {
        actor_.pc = cores_.image_->code.blame(hart);
        return debugger_ == nullptr || breaks_later(hart.pc) ||
               debugger_->may_execute(actor_.core, hart.pc);
    }

    bool may_access(std::uint32_t offset, std::uint32_t size, bool writes) override {
        if (debugger_ != nullptr && !debugger_->may_access(actor_.core, offset, size, writes)) {
            return false;
        }
        if (cores_.checker_) {
            finding = cores_.checker_->access(actor_, {offset, offset + size}, writes);
        }
        return !finding;
    }

    void retired(std::uint32_t cycles) override {
        if (debugger_ != nullptr) {
            debugger_->retired(actor_.core);
        }
        cores_.charge(actor_.pc, cycles);
    }

    std::optional<Finding> finding;

private:
    // A debugger steps over a breakpoint with the other cores held. If this instruction had yet to
    // wait for them, they would have to run past their own breakpoints.
    bool breaks_later(std::uint32_t pc) {
        return debugger_->has_breakpoint(pc) &&
               would_wait(cores_.contexts_[actor_.core], cores_.image_->code,
                          cores_.memory_of(job_, actor_.core));
    }

    KernelCores& cores_;
    CoreDebugger* debugger_;
    const JobContext& job_;
    Actor actor_;
};

KernelCores::KernelCores(const EngineConfig& config, const EngineHooks& hooks,
                         std::span<std::byte> sram, Workers& workers, Engines engines)
    : isa_(std::min(config.simd, host_isa())),
      debugger_(hooks.debugger),
      spent_(hooks.spent),
      sram_(sram),
      workers_(workers),
      engines_(std::move(engines)),
      device_cores_(std::clamp<unsigned>(config.cores, 1, NPU_MAX_CORES)) {
    if (config.checks_kernels) {
        checker_.emplace();
    }
}

std::span<CoreContext> KernelCores::contexts(const JobContext& job) {
    if (job.launched_cores == 0) {
        return {};
    }
    contexts_.resize(device_cores_);
    return std::span(contexts_).first(std::min(job.launched_cores, device_cores_));
}

void KernelCores::begin(JobContext& job, JobMemory& memory, const npu_cmd_launch& launch,
                        const Admitted& admitted, const npu_region& report) {
    const bool resumes = job.launched_cores != 0;
    has_shown_failure_ = false;
    launch_ = launch;
    report_ = report;
    grid_.emplace(launch_, device_cores_);
    // The client has changed the command meanwhile, and some contexts would be another's.
    if (resumes && job.launched_cores != grid_->cores()) {
        throw Fault{NPU_FAULT_DESCRIPTOR, 0};
    }
    image_ = nullptr;
    image_ = &images_.load(memory, admitted.region + launch.offset, launch.image);
    contexts_.resize(device_cores_);
    charged_.assign(spent_ ? launch.image.code_size / 2 : 0, 0);
    if (grid_->cores() > 1) {
        grid_->assign_owners(job.sram_size, owners_);
    }
    if (checker_) {
        checker_->begin_launch(*grid_, resumes);
    }
    if (!resumes) {
        job.launched_cores = grid_->cores();
        job.launch_issued = admitted.slot.issued;
        job.launch_start = admitted.slot.start;
        for (unsigned core = 0; core < grid_->cores(); ++core) {
            start(core, admitted.slot.finish);
        }
    }
}

void KernelCores::start(unsigned core, std::uint64_t cycle) {
    CoreContext& context = contexts_[core];
    // With its padding, which a preemption shows to the client.
    std::memset(static_cast<void*>(&context), 0, sizeof context);
    std::array<std::uint32_t, NPU_KERNEL_ARGUMENTS> words{};
    std::ranges::transform(launch_.argument, words.begin(),
                           [&](const auto& argument) { return grid_->argument(core, argument); });
    const auto on_stack = std::as_bytes(std::span(words).last<NPU_KERNEL_STACK_ARGUMENTS>());
    const std::uint32_t sp = launch_.image.data - on_stack.size();
    const auto data = std::ranges::copy(on_stack, &context.local[sp - NPU_KERNEL_LOCAL_BASE]).out;
    std::ranges::copy(image_->data(), data);

    riscv::Hart& hart = context.hart;
    std::copy_n(words.begin(), NPU_KERNEL_INTEGER_ARGUMENTS, &hart.x[kA0]);
    std::copy_n(&words[NPU_KERNEL_INTEGER_ARGUMENTS], NPU_KERNEL_FLOAT_ARGUMENTS, &hart.f[kA0]);
    hart.x[kRa] = NPU_KERNEL_RETURN;
    hart.x[kSp] = sp;
    hart.pc = hart.call_site = launch_.entry;
    hart.cycles = cycle;
}

std::optional<std::uint64_t> KernelCores::advance(JobContext& job, JobMemory& memory) {
    if (run_turns(job)) {
        return {};
    }
    const std::optional<unsigned> core = earliest();
    if (!core) {
        return gather(job);
    }
    const CoreContext& context = contexts_[*core];
    if (context.status == Status::Failed) {
        end_job(job, memory, *core);
    } else if (context.hart.cycles >= job.cycle_budget) {
        fail(*core, Fault{NPU_FAULT_BUDGET, context.hart.cycles});
    } else if (context.status == Status::Calling) {
        if (!is_debugged() || debugger_->may_execute(*core, context.hart.pc)) {
            serve(job, memory, *core);
        }
    } else {
        begin_turns(*core);
        run_turns(job);
    }
    return {};
}

// Of the cores that can go on.
std::optional<unsigned> KernelCores::earliest() const {
    std::optional<unsigned> found;
    for (unsigned core = 0; core < grid_->cores(); ++core) {
        const CoreContext& context = contexts_[core];
        if (context.status != Status::AtBarrier && context.status != Status::Ended &&
            (!found || context.hart.cycles < contexts_[*found].hart.cycles)) {
            found = core;
        }
    }
    return found;
}

void KernelCores::begin_turns(unsigned core) {
    CoreContext& first = contexts_[core];
    if (first.status != Status::Ready || grid_->cores() == 1) {
        first.turn_end =
            after(first.hart.cycles, grid_->cores() > 1 ? kOwnTurnCycles : kTurnCycles);
        first.status = Status::InOwnTurn;
        return;
    }
    const std::uint64_t end = after(first.hart.cycles, kTurnCycles);
    for (CoreContext& context : std::span(contexts_).first(grid_->cores())) {
        if (context.status == Status::Ready && context.hart.cycles <= end) {
            context.turn_end = end;
            context.status = Status::InTurn;
        }
    }
}

// False if no core is in a turn. Only a debugger can leave one unfinished.
bool KernelCores::run_turns(const JobContext& job) {
    std::array<unsigned, NPU_MAX_CORES> cores{};
    unsigned count = 0;
    bool is_parallel = !checker_ && !spent_ && !is_debugged();
    for (unsigned core = 0; core < grid_->cores(); ++core) {
        CoreContext& context = contexts_[core];
        if (context.status == Status::InTurn || context.status == Status::InOwnTurn) {
            context.turn_end = std::min(context.turn_end, after(context.hart.cycles, kTurnCycles));
            is_parallel = is_parallel && context.status == Status::InTurn;
            cores[count++] = core;
        }
    }
    if (is_parallel && count > 0) {
        workers_.run_unpolled(count,
                              [&](std::uint32_t i, Scratch) { run_turn(job, cores[i], nullptr); });
        return true;
    }
    // One at a time, since any of them may stop all.
    if (is_debugged() && count > 1) {
        cores[0] = std::ranges::max(std::span(cores).first(count), {},
                                    [&](unsigned core) { return debugger_->pace(core); });
        count = 1;
    }
    for (const unsigned core : std::span(cores).first(count)) {
        Watcher watcher(*this, core, job);
        run_turn(job, core, checker_ || spent_ || is_debugged() ? &watcher : nullptr);
        if (watcher.finding) {
            fail(core, *watcher.finding);
        }
    }
    return count > 0;
}

riscv::Memory KernelCores::memory_of(const JobContext& job, unsigned core) {
    CoreContext& context = contexts_[core];
    const bool is_confined = context.status == Status::InTurn && grid_->cores() > 1;
    return {sram_.first(job.sram_size), context.local, is_confined ? owners_.data() : nullptr,
            static_cast<std::uint8_t>(core + 1)};
}

void KernelCores::run_turn(const JobContext& job, unsigned core, riscv::Watcher* watcher) {
    CoreContext& context = contexts_[core];
    const riscv::Stop stop = riscv::run(context.hart, image_->code, memory_of(job, core),
                                        context.turn_end, isa_, watcher);
    switch (stop.reason) {
        using enum riscv::Stop::Reason;
    case Time: context.status = Status::Ready; break;
    case Service: context.status = Status::Calling; break;
    case Contested: context.status = Status::Contested; break;
    case Exception: fail(core, stop.cause, stop.value); break;
    case Returned: context.status = Status::Ended; break;
    case Paused:
    case Refused: break;
    }
    if (watcher != nullptr && context.status == Status::Ended && is_debugged()) {
        debugger_->may_execute(core, NPU_KERNEL_RETURN);
    }
}

// With no core able to go on: ends the launch or a barrier.
std::optional<std::uint64_t> KernelCores::gather(const JobContext& job) {
    const auto contexts = std::span(contexts_).first(grid_->cores());
    const auto first_with = [&](Status status) -> unsigned {
        return std::ranges::find(contexts, status, &CoreContext::status) - contexts.begin();
    };
    std::uint64_t latest = 0;
    for (unsigned core = 0; core < contexts.size(); ++core) {
        latest = std::max(latest, wait(core, contexts[core].tickets));
    }

    const unsigned waiting = first_with(Status::AtBarrier);
    const unsigned ended = first_with(Status::Ended);
    if (waiting == contexts.size()) {
        for (unsigned core = 0; core < contexts.size() && checker_; ++core) {
            if (const auto finding = checker_->check_outputs(core)) {
                fail(core, *finding);
                return {};
            }
        }
        for (std::uint32_t halfword = 0; halfword < charged_.size(); ++halfword) {
            if (charged_[halfword] != 0) {
                spent_(job.tag, launch_.image.rom + 2 * halfword, charged_[halfword]);
            }
        }
        return latest;
    }
    if (ended != contexts.size()) {
        fail(waiting, NPU_KERNEL_DEADLOCK, 0, actor(ended));
        return {};
    }
    if (checker_) {
        checker_->note_barrier();
    }
    for (unsigned core = 0; core < contexts.size(); ++core) {
        retire_call(core, latest);
    }
    return {};
}

void KernelCores::fail(unsigned core, npu_kernel_cause cause, std::uint32_t value, Actor other) {
    fail(core, cause, value, other,
         {NPU_FAULT_KERNEL, std::uint64_t{cause} << 32 | actor(core).pc});
}

void KernelCores::fail(unsigned core, npu_kernel_cause cause, std::uint32_t value, Actor other,
                       const Fault& fault) {
    CoreContext& context = contexts_[core];
    context.status = Status::Failed;
    context.cause = cause;
    context.value = value;
    context.other_pc = other.pc;
    context.other_core = other.core;
    context.fault = fault.code;
    context.fault_address = fault.address;
    if (is_debugged()) {
        has_shown_failure_ = debugger_->failed(core, context);
    }
}

void KernelCores::fail(unsigned core, const Finding& finding) {
    fail(core, finding.cause, NPU_KERNEL_SRAM_BASE + finding.offset, finding.other);
}

void KernelCores::fail(unsigned core, const Fault& fault) {
    fail(core, NPU_KERNEL_JOB_FAULT, 0, {}, fault);
}

void KernelCores::end_job(const JobContext& job, JobMemory& memory, unsigned core) {
    const CoreContext& context = contexts_[core];
    npu_kernel_report report{context.cause, context.value,    actor(core).pc,
                             core,          context.other_pc, context.other_core};
    if (context.cause == NPU_KERNEL_FAILED) {
        const auto size = std::min<std::uint32_t>(context.hart.x[kA1], sizeof report.message - 1);
        std::ranges::copy(bytes_at(job, core, context.hart.x[kA0], size),
                          reinterpret_cast<std::byte*>(report.message));
    }
    Report(memory, report_).record(report);
    const bool is_known = context.fault != NPU_FAULT_NONE && context.fault < NPU_FAULT_KERNEL;
    throw Fault{is_known ? static_cast<npu_fault>(context.fault) : NPU_FAULT_KERNEL,
                context.fault_address};
}

}  // namespace npu::sim
