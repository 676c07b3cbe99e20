// SPDX-License-Identifier: MIT
#pragma once

#include <array>
#include <compare>
#include <functional>
#include <optional>
#include <set>
#include <string>

#include "device/sim/cores/core_debugger.hpp"
#include "device/sim/debug/gdb/target.hpp"

namespace npu::sim::gdb {

// By gdb's own numbers, which are not the host's.
enum class Signal {
    Interrupt = 2,
    Illegal = 4,
    Trap = 5,
    Abort = 6,
    Bus = 10,
    Segmentation = 11,
    BadCall = 12,
    CpuLimit = 24,
};

// On bytes of SRAM.
struct Watchpoint {
    std::uint32_t address;
    std::uint32_t size;
    bool on_reads;
    bool on_writes;

    // NOLINTNEXTLINE(modernize-use-nullptr): it finds a 0 in what the compiler generates
    auto operator<=>(const Watchpoint&) const = default;
};

struct Stop {
    Thread thread;
    Signal signal;
    std::string explanation;  // for the user, or empty
    // With the first address that is both in it and about to be accessed.
    std::optional<Watchpoint> watchpoint;
};

// Which threads run, and where they stop. When one stops, all do.
//
// gdb expects no news from a thread that it holds. One that has to run all the same, because the
// resumed threads wait for it, therefore stops at nothing.
class RunState final : public CoreDebugger {
public:
    using Paces = std::array<Pace, kFirstKernelThread + NPU_MAX_CORES>;  // by thread

    // `stopped` is called when a thread has stopped by itself.
    explicit RunState(std::function<void()> stopped) : stopped_(std::move(stopped)) {}

    // Stops everything, and names this thread as the one to look at.
    void attach(Thread thread);
    // Forgets the breakpoints and the watchpoints, and lets everything run.
    void detach();
    void resume(const Paces& paces);
    // These do nothing for a thread that is held, or once another has stopped. False says so.
    bool stop(Stop stop);
    void retired_on(Thread thread);
    // False if the thread stops before the instruction, or has to stand still.
    bool may_execute_on(Thread thread, std::uint32_t pc);

    const std::optional<Stop>& last_stop() const { return stop_; }
    bool is_stopped() const { return stop_.has_value(); }
    bool holds(Thread thread) const { return paces_[thread] == Pace::Held; }

    // They are no part of any memory, so they also apply to code that is loaded later. gdb may have
    // a software and a hardware breakpoint at one address. Both throw Refused.
    void set_breakpoint(std::uint32_t address, bool is_hardware, bool is_wanted);
    void set_watchpoint(const Watchpoint& watchpoint, bool is_wanted);

    bool is_attached() const override { return is_attached_; }
    Pace pace(unsigned core) const override { return paces_[kFirstKernelThread + core]; }
    bool has_breakpoint(std::uint32_t pc) const override;
    bool may_execute(unsigned core, std::uint32_t pc) override;
    bool may_access(unsigned core, std::uint32_t offset, std::uint32_t size, bool writes) override;
    void retired(unsigned core) override { retired_on(kFirstKernelThread + core); }
    bool failed(unsigned core, const CoreContext& context) override;

private:
    std::function<void()> stopped_;
    bool is_attached_ = false;
    std::optional<Stop> stop_;
    Paces paces_{};
    std::set<std::uint32_t> software_breakpoints_;
    std::set<std::uint32_t> hardware_breakpoints_;
    std::set<Watchpoint> watchpoints_;
};

}  // namespace npu::sim::gdb
