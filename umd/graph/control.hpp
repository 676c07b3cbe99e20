// SPDX-License-Identifier: MIT
// Branches and loops as functions of values. They add the blocks, and the variables that carry the
// values through them. Each throws Unsupported if such a value would change its shape or type.
#pragma once

#include <functional>
#include <optional>

#include "umd/graph/builder.hpp"

namespace npu::umd {

// How the refusal of such a value starts.
inline constexpr std::string_view kChangingValue = "a value changes from";

// What a state or a variable holds now, which later writes to it leave alone.
Value snapshot(const Value& state);

// Fails every run that gets here.
void fail_run(Builder& builder, std::string message);

// Builds one side of a branch. It gives nothing if no run can get to its end.
using Arm = std::function<std::optional<Values>()>;
// The results of the side that the condition picks.
Values branch(const Value& condition, const Arm& if_true, const Arm& if_false);

// What one pass of a loop gives.
struct Pass {
    Values carried;  // to the next pass
    Values rows;     // to be stacked along a new first axis; these need a count
    Value goes_on;   // if present, the loop ends after a pass in which this is false
};
using LoopBody = std::function<Pass(const Value& index, const Values& carried)>;

// Gives what is carried out of the last pass, and then the stacks. A pass that does not run leaves
// zeros in those.
Values repeat(Builder& builder, std::optional<std::int64_t> count, const Values& initial,
              const LoopBody& body);
// Inside a loop's body: ends the loop at once unless the condition holds.
void leave_unless(const Value& condition);

// A pass for each index along the first axis of the sequences, whose rows the body gets.
Values scan(const Values& sequences, const Values& initial,
            const std::function<Pass(const Values& rows, const Values& carried)>& body);

}  // namespace npu::umd
