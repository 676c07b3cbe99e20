// SPDX-License-Identifier: MIT
// Control flow. These nodes stand in the list like any others, and bracket blocks of it.
#include "umd/graph/operators/common.hpp"

namespace npu::umd {
namespace {

std::vector<Shape> nothing(const NodeView&) {
    return {};
}

std::vector<Shape> one_number(const NodeView&) {
    return {Shape()};
}

constexpr Constraint kCondition{"The condition is one bool.", [](const NodeView& view) {
                                    return view.input().type == DataType::Bool &&
                                           element_count(view.input().shape) == 1;
                                }};

constexpr Constraint kPassNumber{"The number of the pass is an int64 intermediate.",
                                 [](const NodeView& view) {
                                     return view.output().type == DataType::Int64 &&
                                            view.output().role == TensorRole::Intermediate;
                                 }};

}  // namespace

Operators control_operators() {
    const AttributeSpec count{
        .name = "count", .type = Integer, .low = 1, .high = INT32_MAX, .may_be_absent = true};
    return {
        {"if",
         "Starts a block that runs if the condition holds.",
         {1, 1},
         {},
         kControls,
         nothing,
         {kCondition}},
        {"else",
         "Ends the block of an `if`, and starts one that runs in its place.",
         {0, 0},
         {},
         kControls,
         nothing},
        {"loop",
         "Starts a block that runs `count` times, or until a `while` leaves it. Gives the number "
         "of "
         "the pass, from 0.",
         {0, 0},
         {count},
         kControls | kGivesIndex,
         one_number,
         {kPassNumber}},
        {"while",
         "Leaves the innermost loop unless the condition holds.",
         {1, 1},
         {},
         kControls,
         nothing,
         {kCondition}},
        {"end",
         "Ends a block. Only the variables and states that it has written outlast it.",
         {0, 0},
         {},
         kControls,
         nothing},
    };
}

}  // namespace npu::umd
