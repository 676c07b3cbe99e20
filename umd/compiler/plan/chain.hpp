// SPDX-License-Identifier: MIT
// Consecutive kernels on NHWC pictures, of which only the last has a result that others read. They
// can run a stripe of rows at a time.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "umd/compiler/plan/plan.hpp"

namespace npu::umd {

// Which of a kernel's inputs follow the rows of its output.
struct RowRule {
    bool follows(std::size_t input) const {
        return input < inputs || input >= kernel::kFirstChained;
    }

    std::size_t inputs;  // the first so many, and a chain's
    WindowAxis window;   // over the very first
};

// Nothing, if the kernel cannot be run for some rows alone.
std::optional<RowRule> row_rule(const Kernel& kernel);

// A stripe has `rows` rows of the last kernel's output, of one picture, `step` apart. A dilated
// window reads only rows that are its dilation apart, so with that step stripes share no rows.
struct Cut {
    std::int64_t step;
    std::int64_t rows;
};

class Chain {
public:
    // Each kernel has a row rule, and all have one batch size. The others than the last write
    // temporaries of the chain's own, which are read by rows alone. Every view of one has
    // all its rows, and lies within them.
    explicit Chain(std::span<const Kernel> kernels);

    // Every divisor of this is a possible step.
    std::int64_t largest_step() const;

    struct Cost {
        double stripes;
        std::int64_t peak_bytes;  // of a stripe's temporaries
        double repeated_work;     // multiply-adds or vector steps, for rows that two stripes need
    };
    Cost cost(const Cut& cut) const;

    // Appends the kernels of every stripe, and adds their temporaries to the plan.
    void expand(const Cut& cut, Plan& plan, std::vector<Kernel>& striped) const;

private:
    // The first and the last of rows that are a step apart.
    struct Rows {
        std::int64_t first;
        std::int64_t last;

        std::int64_t count(std::int64_t step) const { return (last - first) / step + 1; }
    };
    // A temporary of the chain's own.
    struct Picture {
        BufferId buffer;
        std::int64_t row_bytes;
        std::size_t first;  // kernel that uses it
        std::size_t last;
    };
    // For each kernel the rows that it writes, and for each picture those that it holds.
    struct Stripe {
        std::vector<Rows> written;
        std::vector<Rows> held;
    };

    // An index into pictures_, or its size.
    std::size_t picture_of(const View& view) const;
    Rows rows_read(std::size_t index, std::size_t input, const Rows& output,
                   std::int64_t step) const;
    Stripe stripe_for(const Rows& result, std::int64_t step) const;
    void expand_stripe(std::int64_t sample, const Rows& result, std::int64_t step, Plan& plan,
                       std::vector<Kernel>& striped) const;

    std::span<const Kernel> kernels_;
    std::vector<RowRule> rules_;
    std::vector<Picture> pictures_;
};

}  // namespace npu::umd
