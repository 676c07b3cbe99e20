// SPDX-License-Identifier: MIT
// The checking mode. It finds the accesses to SRAM that the hardware allows, but whose outcome
// depends on what happens to lie there or on which core comes first.
#pragma once

#include <hw/kernel_core.h>

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "device/sim/cores/grid.hpp"
#include "device/sim/stream/command.hpp"

namespace npu::sim {

// A core at an instruction.
struct Actor {
    unsigned core = 0;
    std::uint32_t pc = 0;
};

struct Finding {
    npu_kernel_cause cause;
    std::uint32_t offset;  // in SRAM
    Actor other = {};
};

class AccessChecker {
public:
    // Preemption keeps none of this, so a job that resumes is taken to have done nothing wrong yet.
    void begin_turn(std::uint32_t sram_size, bool resumes);
    // By a command of the stream.
    void note_written(SramSpan span);

    // The grid lasts as long as the launch.
    void begin_launch(const Grid& grid, bool resumes);
    std::optional<Finding> access(Actor actor, SramSpan span, bool writes);
    std::optional<Finding> issue(Actor actor, std::uint32_t ticket, const Command& command,
                                 const Footprint& footprint);
    void note_wait(unsigned core, std::uint32_t ticket);
    void note_barrier();
    std::optional<Finding> check_outputs(unsigned core) const;

private:
    // One of another epoch does not count. Each launch and each barrier starts one.
    struct Use {
        std::uint32_t epoch = 0;
        std::uint16_t halfword = 0;  // of the instruction, in the image
        std::uint8_t core = 0;
    };
    struct History {
        Use write;
        Use read;
        Use other_read;  // by another core than that
    };

    struct Issued {
        Actor actor;
        std::uint32_t ticket;
        Footprint footprint;
        bool awaited = false;
    };

    enum class Whose { All, Others };

    std::optional<Finding> check_bounds(unsigned core, SramSpan span, bool writes) const;
    std::optional<Finding> check_written(SramSpan span, npu_kernel_cause cause) const;
    std::optional<Finding> check_commands(unsigned core, SramSpan span, bool writes,
                                          Whose whose) const;
    std::optional<Finding> check_cores(unsigned core, SramSpan span, bool writes) const;

    const Grid* grid_ = nullptr;
    std::uint32_t epoch_ = 0;
    std::vector<std::uint8_t> written_;  // for each byte of SRAM
    std::vector<History> histories_;     // likewise
    std::deque<Issued> commands_;        // the latest of this epoch
};

}  // namespace npu::sim
