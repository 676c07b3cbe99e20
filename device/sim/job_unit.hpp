// SPDX-License-Identifier: MIT
#pragma once

#include <hw/core.h>

#include <algorithm>
#include <atomic>
#include <functional>

#include "device/sim/clock.hpp"
#include "device/sim/config.hpp"
#include "device/sim/host_registers.hpp"
#include "device/sim/memory/address_space.hpp"

namespace npu::sim {

struct CoreContext;
struct Image;

// The hardware between the firmware and the command processor: it runs one job at a time, and
// saves and restores a job that is preempted. For the device thread alone, but for progress().
class JobUnit {
public:
    // What the firmware writes before it starts a job.
    struct Setup {
        npu_job_descriptor job{};
        ActiveJob name;
    };

    // `poll` is called during long work, and may call back all but advance() and reset(). When it
    // returns false the job ends as aborted. `debugger` may be null.
    JobUnit(const Config& config, const HostBus& bus, const Clock& clock, HostRegisters& registers,
            FaultInjector& faults, std::function<bool()> poll, CoreDebugger* debugger);

    // These only take note, and advance() does the work. `command` is an enum npu_job_control.
    void control(std::uint32_t command, const Setup& setup);
    bool has_work() const;

    // Runs one command, or gets the job on or off the engines. True if the job has stopped.
    bool advance();

    void flush_tlb() { memory_.invalidate(); }
    void clear_sram();
    void release_host_memory() { memory_.release(); }

    // Lets the worker threads sleep, as no command follows at once.
    void rest() { processor_.rest(); }
    void reset();

    std::uint32_t state() const { return state_; }
    const npu_job_report& report() const { return report_; }
    std::uint32_t progress() const { return processor_.progress() + chunks_transferred_; }

    // For a debugger, between two calls of advance(). There are cores only during a launch, and the
    // image is that of the latest, or null.
    std::span<CoreContext> launched_cores();
    const Image* image();
    std::span<std::byte> sram() { return processor_.sram(); }
    // So that no other client finds what it has written below `end`.
    void note_sram_written(std::uint32_t end) { dirty_sram_ = std::max(dirty_sram_, end); }

private:
    // The first page of a save area.
    struct SavedContext {
        JobContext job;
        std::uint64_t engine_ns = 0;
        std::uint64_t preemptions = 0;
    };
    static_assert(sizeof(SavedContext) <= NPU_PAGE_SIZE);

    // An injected hang, by what ends it.
    enum class Hang { None, UntilAbort, UntilReset };

    // One stay of a job on the engines.
    struct Turn {
        npu_job_descriptor job{};
        bool resumes = false;
        bool loaded = false;
        bool ran_a_command = false;
        bool preempt = false;
        bool abort = false;
        Hang hang = Hang::None;
        std::uint64_t began_at = 0;
    };

    npu_job_state work();
    bool load();
    bool save();
    bool transfer_memories(Access access);
    bool transfer(DeviceAddress address, std::span<std::byte> data, Access access);
    bool keep_going();
    void stop(std::uint32_t state, const Fault& fault);

    const Clock& clock_;
    HostRegisters& registers_;
    FaultInjector& faults_;
    std::function<bool()> poll_;
    AddressSpace memory_;
    CommandProcessor processor_;

    std::uint32_t state_ = NPU_JOB_IDLE;
    Turn turn_;
    SavedContext context_;
    npu_job_report report_{};
    std::uint32_t dirty_sram_ = 0;  // SRAM is zero from here on
    std::atomic<std::uint32_t> chunks_transferred_ = 0;
};

}  // namespace npu::sim
