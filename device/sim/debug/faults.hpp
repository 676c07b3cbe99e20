// SPDX-License-Identifier: MIT
// Fault injection: which faults are asked for, and when they are due. Each part of the device
// brings about those that concern it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <string_view>
#include <vector>

namespace npu::sim {

enum class InjectedFault {
    StuckJob,
    StuckEngine,
    DeadFirmware,
    FirmwareTrap,
    LostInterrupt,
    SpuriousInterrupt,
    DmaError,
    CorruptMessage,
    UnknownStatus,
    SurpriseRemoval,
};
constexpr std::size_t kInjectedFaultKinds = 10;

struct FaultPlan {
    struct Entry {
        InjectedFault fault;
        std::uint32_t period;  // in jobs; zero for at once
        std::uint32_t count;
    };

    bool disarm = false;  // what was armed before
    std::vector<Entry> entries;
};

// Adds "NAME[@N[xCOUNT]]+...", as <npu_sim.h> describes it, or throws std::invalid_argument.
void extend_fault_plan(FaultPlan& plan, std::string_view text);

// Any thread may call it.
class FaultInjector {
public:
    void arm(const FaultPlan& plan);

    // Counts a job towards the triggers. A job that resumes does not count again.
    void count_job();

    // Whether the fault is due; if so, the caller brings it about.
    bool take(InjectedFault fault);

    // Removal is a state rather than an event: it lasts until the device is put back.
    bool removed() const { return removed_; }
    void put_back() { removed_ = false; }

private:
    struct Trigger {
        FaultPlan::Entry entry;
        std::uint32_t jobs_left;
    };

    void make_due(InjectedFault fault);

    std::mutex mutex_;  // guards triggers_, and changes to due_
    std::vector<Trigger> triggers_;
    std::array<std::atomic<std::uint32_t>, kInjectedFaultKinds> due_{};
    std::atomic<bool> removed_ = false;
};

}  // namespace npu::sim
