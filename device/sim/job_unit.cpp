// SPDX-License-Identifier: MIT
#include "device/sim/job_unit.hpp"

#include <algorithm>
#include <cstring>
#include <new>

#include "device/sim/cores/kernel_cores.hpp"

namespace npu::sim {
namespace {

// What the injected fault "unknown-status" reports in place of NPU_JOB_DONE.
constexpr std::uint32_t kUndefinedState = 0x7f;

// Bytes of a save area between two polls.
constexpr std::size_t kTransferChunk = 1 << 20;

std::function<void(std::string_view)> command_trace(const Config& config, const HostBus& bus) {
    if (!config.trace.commands) {
        return nullptr;
    }
    return [&bus](std::string_view line) { bus.log(std::string("command: ").append(line)); };
}

}  // namespace

JobUnit::JobUnit(const Config& config, const HostBus& bus, const Clock& clock,
                 HostRegisters& registers, FaultInjector& faults, std::function<bool()> poll,
                 CoreDebugger* debugger)
    : clock_(clock),
      registers_(registers),
      faults_(faults),
      poll_(std::move(poll)),
      memory_(bus),
      processor_(config.engines, {.poll = [this] { return keep_going(); },
                                  .trace = command_trace(config, bus),
                                  .debugger = debugger}) {}

void JobUnit::control(std::uint32_t command, const Setup& setup) {
    if (state_ == NPU_JOB_RUNNING) {
        turn_.preempt |= command == NPU_JOB_PREEMPT;
        turn_.abort |= command == NPU_JOB_RESET ||
                       (command == NPU_JOB_ABORT && turn_.hang != Hang::UntilReset);
    } else if (command == NPU_JOB_START || command == NPU_JOB_RESUME) {
        state_ = NPU_JOB_RUNNING;
        turn_ = {.job = setup.job, .resumes = command == NPU_JOB_RESUME, .began_at = clock_.now()};
        context_ = {};
        registers_.set_active_job(setup.name);
    }
}

bool JobUnit::has_work() const {
    return state_ == NPU_JOB_RUNNING && (turn_.hang == Hang::None || turn_.abort);
}

bool JobUnit::advance() {
    try {
        const npu_job_state state = work();
        if (state == NPU_JOB_RUNNING) {
            return false;
        }
        const bool garbled = state == NPU_JOB_DONE && faults_.take(InjectedFault::UnknownStatus);
        stop(garbled ? kUndefinedState : std::uint32_t{state}, {});
    } catch (const Fault& fault) {
        stop(NPU_JOB_FAULTED, fault);
    } catch (const std::bad_alloc&) {
        // The host is out of memory, which must cost no more than this job.
        stop(NPU_JOB_FAULTED, {NPU_FAULT_BUS, 0});
    }
    return true;
}

npu_job_state JobUnit::work() {
    if (turn_.abort) {
        return NPU_JOB_ABORTED;
    }
    if (!turn_.loaded) {
        turn_.loaded = true;
        return load() ? NPU_JOB_RUNNING : NPU_JOB_ABORTED;
    }
    if (context_.job.finished()) {
        return NPU_JOB_DONE;
    }
    // Every turn runs a command, so a job ends however short its slices are.
    if (turn_.preempt && turn_.ran_a_command) {
        return save() ? NPU_JOB_PREEMPTED : NPU_JOB_ABORTED;
    }
    turn_.ran_a_command = true;
    memory_.trim();
    return processor_.step(context_.job, memory_) ? NPU_JOB_RUNNING : NPU_JOB_ABORTED;
}

bool JobUnit::load() {
    const npu_job_descriptor& job = turn_.job;
    if (!turn_.resumes) {
        faults_.count_job();
        if (faults_.take(InjectedFault::DmaError)) {
            throw Fault{NPU_FAULT_BUS, job.stream_address};
        }
        if (faults_.take(InjectedFault::StuckEngine)) {
            turn_.hang = Hang::UntilReset;
        } else if (faults_.take(InjectedFault::StuckJob)) {
            turn_.hang = Hang::UntilAbort;
        }
    }
    if (job.sram_size > processor_.sram().size()) {
        throw Fault{NPU_FAULT_SRAM, processor_.sram().size()};
    }
    dirty_sram_ = std::max(dirty_sram_, job.sram_size);
    memory_.select(job.page_table);

    if (turn_.resumes &&
        !(transfer(job.save_area, std::as_writable_bytes(std::span(&context_, 1)), Access::Read) &&
          transfer_memories(Access::Read))) {
        return false;
    }
    // The limits always come from the firmware, whatever the save area holds.
    context_.job.stream = job.stream_address;
    context_.job.stream_size = job.stream_size;
    context_.job.regions = job.regions_address;
    context_.job.region_count = job.region_count;
    context_.job.sram_size = job.sram_size;
    context_.job.cycle_budget = job.cycle_budget;
    if (turn_.resumes) {
        processor_.resume(context_.job);
    }
    return true;
}

bool JobUnit::save() {
    const npu_job_descriptor& job = turn_.job;
    if (!transfer_memories(Access::Write)) {
        return false;
    }
    ++context_.preemptions;
    SavedContext saved = context_;
    saved.engine_ns += clock_.now() - turn_.began_at;
    return transfer(job.save_area, std::as_writable_bytes(std::span(&saved, 1)), Access::Write);
}

bool JobUnit::transfer_memories(Access access) {
    const DeviceAddress sram = turn_.job.save_area + NPU_PAGE_SIZE;
    return transfer(sram, processor_.sram().first(turn_.job.sram_size), access) &&
           transfer(sram + turn_.job.sram_size,
                    std::as_writable_bytes(processor_.cores().contexts(context_.job)), access);
}

// Copies between the device and a save area. False if the job was abandoned meanwhile.
bool JobUnit::transfer(DeviceAddress address, std::span<std::byte> data, Access access) {
    std::size_t since_poll = 0;
    while (!data.empty()) {
        const auto memory =
            memory_.map_save_area(address, std::min(data.size(), kTransferChunk), access);
        if (access == Access::Write) {
            std::memcpy(memory.data(), data.data(), memory.size());
        } else {
            std::memcpy(data.data(), memory.data(), memory.size());
        }
        address += memory.size();
        data = data.subspan(memory.size());

        since_poll += memory.size();
        if (since_poll >= kTransferChunk) {
            since_poll = 0;
            ++chunks_transferred_;
            if (!keep_going()) {
                return false;
            }
        }
    }
    return true;
}

bool JobUnit::keep_going() {
    memory_.trim();
    return poll_() && !turn_.abort;
}

void JobUnit::stop(std::uint32_t state, const Fault& fault) {
    memory_.release();
    const JobContext& job = context_.job;
    report_ = {.cycles = job.counters.cycles,
               .macs = job.counters.macs,
               .bytes_read = job.counters.bytes_read,
               .bytes_written = job.counters.bytes_written,
               .engine_ns = context_.engine_ns + (clock_.now() - turn_.began_at),
               .fault_address = fault.address,
               .fault = fault.code,
               .stream_offset = job.position,
               .tag = job.tag,
               .preemptions = static_cast<std::uint32_t>(context_.preemptions)};
    state_ = state;
    registers_.set_active_job(std::nullopt);
}

std::span<CoreContext> JobUnit::launched_cores() {
    return state_ == NPU_JOB_RUNNING ? processor_.cores().contexts(context_.job)
                                     : std::span<CoreContext>{};
}

const Image* JobUnit::image() {
    return processor_.cores().image();
}

void JobUnit::clear_sram() {
    if (state_ != NPU_JOB_RUNNING) {
        std::memset(processor_.sram().data(), 0, dirty_sram_);
        dirty_sram_ = 0;
    }
}

void JobUnit::reset() {
    state_ = NPU_JOB_IDLE;
    report_ = {};
    flush_tlb();
    clear_sram();
    rest();
}

}  // namespace npu::sim
