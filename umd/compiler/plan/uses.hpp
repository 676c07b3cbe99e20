// SPDX-License-Identifier: MIT
// Which kernels write and read each buffer, and so which may change places.
#pragma once

#include <optional>
#include <vector>

#include "umd/compiler/plan/plan.hpp"

namespace npu::umd {

class Uses {
public:
    using Places = std::vector<std::size_t>;  // in the list of kernels, ascending

    explicit Uses(const Plan& plan);

    const Places& writers(BufferId buffer) const { return writers_[buffer]; }
    // The host counts as a kernel after the last.
    const Places& readers(BufferId buffer) const { return readers_[buffer]; }

    // The one kernel that writes a temporary, if it fills it in order.
    std::optional<std::size_t> sole_writer(const View& view) const;
    // Whether the kernel at `to` can read in a view all that the one at `from` did.
    bool lasts(const View& view, std::size_t from, std::size_t to) const;
    // Nothing moves across a launch, a label, a branch, or a write to a state, on which any tensor
    // may lie.
    bool is_barrier(std::size_t place) const { return barriers_[place + 1] != barriers_[place]; }

    // Notes that the kernel at `to` now does the reading of the one at `from`.
    void move_reads(std::size_t from, std::size_t to);

private:
    const Plan& plan_;
    std::vector<Places> writers_;
    std::vector<Places> readers_;
    std::vector<std::size_t> barriers_;  // before each place
};

// How a view takes every element of a dense tensor once, with its rows whole.
class Rearrangement {
public:
    static std::optional<Rearrangement> between(const View& written, const View& read);

    // A view of the writer's shape in the reader's, and the other way. Nothing, if it would take a
    // copy.
    std::optional<View> for_reader(const View& view) const;
    std::optional<View> for_writer(const View& view) const;

private:
    Shape written_;
    Shape ordered_;   // the reader's, as it lies
    Integers order_;  // of the reader's dimensions, as they lie
};

// Drops the kernels that are marked.
void remove_kernels(Plan& plan, const std::vector<bool>& removed);

}  // namespace npu::umd
