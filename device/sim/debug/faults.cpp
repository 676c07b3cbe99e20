// SPDX-License-Identifier: MIT
#include "device/sim/debug/faults.hpp"

#include <algorithm>
#include <limits>

#include "device/sim/text.hpp"

namespace npu::sim {
namespace {

// In the order of InjectedFault.
constexpr std::array<std::string_view, kInjectedFaultKinds> kNames = {
    "stuck-job",          "stuck-engine", "dead-firmware",   "firmware-trap",  "lost-interrupt",
    "spurious-interrupt", "dma-error",    "corrupt-message", "unknown-status", "surprise-removal",
};

InjectedFault parse_name(std::string_view name) {
    const auto* found = std::find(kNames.begin(), kNames.end(), name);
    if (found == kNames.end()) {
        std::string known;
        for (const std::string_view other : kNames) {
            known.append(other).append(", ");
        }
        refuse("unknown fault '{}': use {}or none", name, known);
    }
    return static_cast<InjectedFault>(found - kNames.begin());
}

FaultPlan::Entry parse_entry(std::string_view text) {
    const std::size_t at = text.find('@');
    const std::string_view name = text.substr(0, at);
    const InjectedFault fault = parse_name(name);
    if (at == text.npos) {
        return {fault, 0, 1};
    }

    const auto numbers = split(text.substr(at + 1), 'x');
    const auto number = [&](std::size_t index) -> std::uint32_t {
        const std::uint64_t value = parse_digits(numbers[index]).value_or(0);
        if (numbers.size() > 2 || value == 0 || value > std::numeric_limits<std::uint32_t>::max()) {
            refuse(
                "'{0}' has a bad trigger: write {1}@3 for the third job from now, or {1}@3x20 "
                "for every third job, 20 times",
                text, name);
        }
        return value;
    };
    return {fault, number(0), numbers.size() > 1 ? number(1) : 1};
}

}  // namespace

void extend_fault_plan(FaultPlan& plan, std::string_view text) {
    for (const std::string_view entry : split(text, '+')) {
        if (entry == "none") {
            plan = {.disarm = true};
        } else {
            plan.entries.push_back(parse_entry(entry));
        }
    }
}

void FaultInjector::arm(const FaultPlan& plan) {
    const std::lock_guard lock(mutex_);
    triggers_.reserve(triggers_.size() + plan.entries.size());
    if (plan.disarm) {
        triggers_.clear();
        std::fill(due_.begin(), due_.end(), 0);
    }
    for (const FaultPlan::Entry& entry : plan.entries) {
        if (entry.period == 0) {
            make_due(entry.fault);
        } else {
            triggers_.push_back({entry, entry.period});
        }
    }
}

void FaultInjector::count_job() {
    const std::lock_guard lock(mutex_);
    for (Trigger& trigger : triggers_) {
        if (--trigger.jobs_left == 0) {
            make_due(trigger.entry.fault);
            trigger.jobs_left = trigger.entry.period;
            --trigger.entry.count;
        }
    }
    std::erase_if(triggers_, [](const Trigger& trigger) { return trigger.entry.count == 0; });
}

bool FaultInjector::take(InjectedFault fault) {
    auto& due = due_[static_cast<std::size_t>(fault)];
    if (due == 0) {
        return false;
    }
    const std::lock_guard lock(mutex_);
    return due != 0 && due-- != 0;
}

void FaultInjector::make_due(InjectedFault fault) {
    if (fault == InjectedFault::SurpriseRemoval) {
        removed_ = true;
    } else {
        ++due_[static_cast<std::size_t>(fault)];
    }
}

}  // namespace npu::sim
