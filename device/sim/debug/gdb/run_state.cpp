// SPDX-License-Identifier: MIT
#include "device/sim/debug/gdb/run_state.hpp"

#include <fmt/core.h>
#include <hw/registers.h>

#include <algorithm>

#include "device/sim/debug/gdb/packet.hpp"

namespace npu::sim::gdb {
namespace {

constexpr std::size_t kMaxPoints = 4096;  // of each kind

template <typename Point>
void set_point(std::set<Point>& points, const Point& point, bool is_wanted) {
    if (is_wanted) {
        require(points.size() < kMaxPoints);
        points.insert(point);
    } else {
        points.erase(point);
    }
}

struct Failure {
    Signal signal;
    std::string text;
};

Failure failure_of(const CoreContext& context) {
    using enum Signal;
    const auto at = [&](std::string_view what) {
        return fmt::format("{} at {:#x}", what, context.value);
    };
    switch (context.cause) {
    case NPU_KERNEL_ILLEGAL_INSTRUCTION: return {Illegal, npu_trap_cause_name(context.cause)};
    case NPU_KERNEL_BREAKPOINT: return {Trap, "ebreak"};
    case NPU_KERNEL_FETCH_ACCESS:
    case NPU_KERNEL_LOAD_ACCESS:
    case NPU_KERNEL_STORE_ACCESS: return {Segmentation, at(npu_trap_cause_name(context.cause))};
    case NPU_KERNEL_LOAD_MISALIGNED:
    case NPU_KERNEL_STORE_MISALIGNED: return {Bus, at(npu_trap_cause_name(context.cause))};
    case NPU_KERNEL_BAD_SERVICE: return {BadCall, "unknown service or ticket"};
    case NPU_KERNEL_DEADLOCK:
        return {Abort, fmt::format("core {} ended before this barrier", context.other_core)};
    case NPU_KERNEL_JOB_FAULT:
        return context.fault == NPU_FAULT_BUDGET ? Failure{CpuLimit, "the cycle budget is spent"}
                                                 : Failure{Bus, "its command faulted"};
    case NPU_KERNEL_READ_OUTSIDE: return {Segmentation, at("read outside its operands")};
    case NPU_KERNEL_WRITE_OUTSIDE: return {Segmentation, at("write outside its outputs")};
    case NPU_KERNEL_READ_UNWRITTEN: return {Abort, at("read of unwritten SRAM")};
    case NPU_KERNEL_LEFT_UNWRITTEN: return {Abort, at("output left unwritten")};
    case NPU_KERNEL_RACE: return {Abort, at(fmt::format("race with core {}", context.other_core))};
    case NPU_KERNEL_COMMAND_RACE: return {Abort, at("race with a command")};
    default: return {Abort, "it has aborted, or an assertion has failed"};
    }
}

}  // namespace

void RunState::attach(Thread thread) {
    is_attached_ = true;
    stop_ = {thread, Signal::Trap};
}

void RunState::detach() {
    *this = RunState(std::move(stopped_));
}

void RunState::resume(const Paces& paces) {
    paces_ = paces;
    stop_.reset();
}

bool RunState::stop(Stop stop) {
    if (is_stopped() || holds(stop.thread)) {
        return false;
    }
    stop_ = std::move(stop);
    stopped_();
    return true;
}

void RunState::retired_on(Thread thread) {
    if (paces_[thread] == Pace::Stepping) {
        stop({thread, Signal::Trap});
    }
}

bool RunState::may_execute_on(Thread thread, std::uint32_t pc) {
    if (has_breakpoint(pc)) {
        stop({thread, Signal::Trap});
    }
    return !is_stopped();
}

void RunState::set_breakpoint(std::uint32_t address, bool is_hardware, bool is_wanted) {
    set_point(is_hardware ? hardware_breakpoints_ : software_breakpoints_, address, is_wanted);
}

void RunState::set_watchpoint(const Watchpoint& watchpoint, bool is_wanted) {
    const std::uint32_t offset = watchpoint.address - NPU_KERNEL_SRAM_BASE;
    require(std::uint64_t{offset} + watchpoint.size <= NPU_SRAM_SIZE_MAX);
    set_point(watchpoints_, watchpoint, is_wanted);
}

bool RunState::has_breakpoint(std::uint32_t pc) const {
    return software_breakpoints_.contains(pc) || hardware_breakpoints_.contains(pc);
}

bool RunState::may_execute(unsigned core, std::uint32_t pc) {
    return may_execute_on(kFirstKernelThread + core, pc);
}

// On RISC-V, gdb expects to stop before the access, and steps over it by itself.
bool RunState::may_access(unsigned core, std::uint32_t offset, std::uint32_t size, bool writes) {
    const std::uint32_t address = NPU_KERNEL_SRAM_BASE + offset;
    for (Watchpoint hit : watchpoints_) {
        const std::uint32_t end = std::min(address + size, hit.address + hit.size);
        hit.address = std::max(address, hit.address);
        if (hit.address < end && (writes ? hit.on_writes : hit.on_reads)) {
            return !stop({kFirstKernelThread + core, Signal::Trap, "", hit});
        }
    }
    return true;
}

bool RunState::failed(unsigned core, const CoreContext& context) {
    const auto [signal, text] = failure_of(context);
    return stop({kFirstKernelThread + core, signal,
                 fmt::format("Kernel core {} fails the job: {}.", core, text)});
}

}  // namespace npu::sim::gdb
