// SPDX-License-Identifier: MIT
// Kernels whose leading dimensions count the same rows, and in which no row depends on another.
// They can run for some rows and then for the next: so attention's scores, and the wide middle of
// a feed-forward block, never exist whole.
#pragma once

#include <map>
#include <vector>

#include "umd/compiler/plan/uses.hpp"

namespace npu::umd {

class RowGroup {
public:
    RowGroup(const Plan& plan, const Uses& uses, std::int64_t rows)
        : plan_(&plan), uses_(&uses), rows_(rows) {}

    // Takes a kernel that comes after all its members, if that can run by its rows.
    bool add(std::size_t place);
    bool reads(BufferId buffer) const;
    bool writes(BufferId buffer) const;

    std::vector<std::size_t> places() const;
    std::int64_t rows() const { return rows_; }

    // The temporaries that only its members use, which a stripe holds its own rows of.
    std::vector<BufferId> inner_buffers() const;
    // The most that those take at once, for each row.
    std::int64_t row_bytes() const;
    // The rows that share the weights of every product, and the bytes of those that are in memory.
    std::int64_t plane_rows() const;
    double plane_bytes(bool constant) const;

    // Appends the kernels of stripes of at most `rows`. With `holds_planes`, weights that are not
    // constant are brought to SRAM once for all the stripes that share them.
    void expand(std::int64_t rows, bool holds_planes, Plan& plan,
                std::vector<Kernel>& striped) const;

private:
    struct Member {
        std::size_t place;
        std::size_t leading;  // the dimensions that count the rows
    };

    const Kernel& kernel_of(const Member& member) const { return plan_->kernels[member.place]; }
    bool is_member(std::size_t place) const;
    bool keeps_to_its_rows(const View& view, std::size_t leading) const;
    std::int64_t rows_from(std::int64_t first, std::int64_t most) const;

    const Plan* plan_;
    const Uses* uses_;
    std::int64_t rows_;
    std::vector<Member> members_;
};

}  // namespace npu::umd
