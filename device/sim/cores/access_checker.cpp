// SPDX-License-Identifier: MIT
#include "device/sim/cores/access_checker.hpp"

#include <hw/command_cost.h>

#include <algorithm>

namespace npu::sim {
namespace {

constexpr std::size_t kCommandsKept = 4 * NPU_ISSUE_WINDOW;
static_assert(NPU_KERNEL_ROM_SIZE / 2 - 1 <= UINT16_MAX);

bool is_empty(SramSpan span) {
    return span.begin == span.end;
}

// A command steps over bytes, but is sure to use these two.
std::array<SramSpan, 2> ends_of(SramSpan span) {
    return {{{span.begin, span.begin + 1}, {span.end - 1, span.end}}};
}

}  // namespace

void AccessChecker::begin_turn(std::uint32_t sram_size, bool resumes) {
    written_.assign(sram_size, resumes ? 1 : 0);
}

void AccessChecker::note_written(SramSpan span) {
    std::fill(written_.begin() + span.begin, written_.begin() + span.end, 1);
}

void AccessChecker::begin_launch(const Grid& grid, bool resumes) {
    grid_ = &grid;
    histories_.resize(std::max(histories_.size(), written_.size()));
    note_barrier();
    for (const npu_kernel_operand& operand : grid.launch().operand) {
        if (is_written(operand) && !resumes) {
            std::fill_n(written_.begin() + operand.address, operand.size, 0);
        }
    }
}

std::optional<Finding> AccessChecker::access(Actor actor, SramSpan span, bool writes) {
    std::optional<Finding> found = check_bounds(actor.core, span, writes);
    found = found ? found : check_commands(actor.core, span, writes, Whose::All);
    found = found ? found : check_cores(actor.core, span, writes);
    found = found || writes ? found : check_written(span, NPU_KERNEL_READ_UNWRITTEN);
    if (found) {
        return found;
    }
    const Use use{epoch_, static_cast<std::uint16_t>((actor.pc - grid_->launch().image.rom) / 2),
                  static_cast<std::uint8_t>(actor.core)};
    for (std::uint32_t at = span.begin; at < span.end; ++at) {
        History& history = histories_[at];
        const bool has_reader = history.read.epoch == epoch_ && history.read.core != actor.core;
        (writes ? history.write : has_reader ? history.other_read : history.read) = use;
    }
    if (writes) {
        note_written(span);
    }
    return {};
}

std::optional<Finding> AccessChecker::issue(Actor actor, std::uint32_t ticket,
                                            const Command& command, const Footprint& footprint) {
    const auto check = [&](SramSpan span, bool writes) -> std::optional<Finding> {
        std::optional<Finding> found;
        if (is_empty(span)) {
            return found;
        }
        for (const SramSpan end : ends_of(span)) {
            found = found ? found : check_bounds(actor.core, end, writes);
            // Other commands may pass over padding and rows of tables.
            if (!found && !writes && std::holds_alternative<npu_cmd_copy>(command)) {
                found = check_written(end, NPU_KERNEL_READ_UNWRITTEN);
            }
        }
        found = found ? found : check_cores(actor.core, span, writes);
        // The engines keep a core's own commands in order.
        return found ? found : check_commands(actor.core, span, writes, Whose::Others);
    };
    std::optional<Finding> found = check(footprint.destination, true);
    for (const SramSpan source : footprint.sources) {
        found = found ? found : check(source, false);
    }
    note_written(footprint.destination);
    if (commands_.size() == kCommandsKept) {
        commands_.pop_front();
    }
    commands_.push_back({actor, ticket, footprint});
    return found;
}

void AccessChecker::note_wait(unsigned core, std::uint32_t ticket) {
    for (Issued& command : commands_) {
        command.awaited |= command.actor.core == core && command.ticket <= ticket;
    }
}

void AccessChecker::note_barrier() {
    if (++epoch_ == 0) {
        std::ranges::fill(histories_, History{});
        epoch_ = 1;
    }
    commands_.clear();
}

std::optional<Finding> AccessChecker::check_outputs(unsigned core) const {
    std::optional<Finding> found;
    for (const npu_kernel_operand& operand : grid_->launch().operand) {
        if (!found && operand.use == NPU_USE_OUTPUT) {
            found = check_written(grid_->part(core, operand), NPU_KERNEL_LEFT_UNWRITTEN);
        }
    }
    return found;
}

std::optional<Finding> AccessChecker::check_bounds(unsigned core, SramSpan span,
                                                   bool writes) const {
    std::uint32_t first_outside = span.begin;
    for (const npu_kernel_operand& operand : grid_->launch().operand) {
        const SramSpan part = grid_->part(core, operand);
        if ((!writes || is_written(operand)) && part.begin <= span.begin) {
            first_outside = std::max(first_outside, part.end);
        }
    }
    if (first_outside >= span.end) {
        return {};
    }
    return Finding{writes ? NPU_KERNEL_WRITE_OUTSIDE : NPU_KERNEL_READ_OUTSIDE, first_outside};
}

std::optional<Finding> AccessChecker::check_written(SramSpan span, npu_kernel_cause cause) const {
    const auto end = written_.begin() + span.end;
    const auto found = std::find(written_.begin() + span.begin, end, 0);
    if (found == end) {
        return {};
    }
    return Finding{cause, static_cast<std::uint32_t>(found - written_.begin())};
}

std::optional<Finding> AccessChecker::check_commands(unsigned core, SramSpan span, bool writes,
                                                     Whose whose) const {
    const Footprint own = writes ? Footprint{.destination = span} : Footprint{.sources = {span}};
    for (const Issued& command : commands_) {
        const bool is_own = command.actor.core == core;
        const bool is_in_order = is_own && (command.awaited || whose == Whose::Others);
        if (!is_in_order && own.conflicts_with(command.footprint)) {
            return Finding{is_own ? NPU_KERNEL_COMMAND_RACE : NPU_KERNEL_RACE, span.begin,
                           command.actor};
        }
    }
    return {};
}

std::optional<Finding> AccessChecker::check_cores(unsigned core, SramSpan span, bool writes) const {
    for (std::uint32_t at = span.begin; at < span.end; ++at) {
        const History& history = histories_[at];
        for (const Use* use : {&history.write, &history.read, &history.other_read}) {
            if (use->epoch == epoch_ && use->core != core && (writes || use == &history.write)) {
                const std::uint32_t pc = grid_->launch().image.rom + 2 * use->halfword;
                return Finding{NPU_KERNEL_RACE, at, {use->core, pc}};
            }
        }
    }
    return {};
}

}  // namespace npu::sim
