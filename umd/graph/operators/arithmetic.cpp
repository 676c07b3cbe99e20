// SPDX-License-Identifier: MIT
// Functions of two or three tensors, which broadcast.
#include "umd/graph/operators/common.hpp"

namespace npu::umd {
namespace {

constexpr Constraint kAllBool{"The tensors are bool.", [](const NodeView& view) {
                                  return all_one_type(view) && view.output().type == DataType::Bool;
                              }};

constexpr Constraint kComparable{
    "The inputs are float, or have one type and are both or neither quantized. The output is bool.",
    [](const NodeView& view) {
        const Tensor& a = view.input(0);
        const Tensor& b = view.input(1);
        const bool plain = !a.quantization.present() && !b.quantization.present();
        return view.output().type == DataType::Bool &&
               ((is_real(a) && is_real(b)) ||
                (a.type == b.type && (plain || (is_quantized(a) && is_quantized(b)))));
    }};

constexpr Constraint kSelectable{
    "The condition is bool, and the other tensors have one type.", [](const NodeView& view) {
        return view.input(0).type == DataType::Bool && view.input(1).type == view.output().type &&
               view.input(2).type == view.output().type;
    }};

constexpr Constraint kCheckable{
    "The condition is bool, the output has the type of x, and there is a `message`.",
    [](const NodeView& view) {
        return view.input(1).type == DataType::Bool && view.input(0).type == view.output().type &&
               !view.attributes().text("message", "").empty();
    }};

constexpr Constraint kNoQuantizedInt16{"Quantized tensors have 8 bits.", [](const NodeView& view) {
                                           return !is_quantized(view.output()) ||
                                                  view.output().type != DataType::Int16;
                                       }};

constexpr Constraint kSlopeTypes{
    "The tensors are float, or quantized with the input's type for the output.",
    [](const NodeView& view) {
        return all_real(view) ||
               (all_tensors(view, is_quantized) && view.input().type == view.output().type);
    }};

constexpr Constraint kShiftMode{"`shift_only` is 0 or 1.", [](const NodeView& view) {
                                    return view.attributes().integer("shift_only", 0) >> 1 == 0;
                                }};

Operator binary(std::string_view kind, std::string_view description,
                std::vector<Constraint> constraints,
                std::vector<std::string_view> attributes = {}) {
    return {
        kind, description, {2, 2}, std::move(attributes), broadcast_inputs, std::move(constraints)};
}

}  // namespace

Operators arithmetic_operators() {
    return {
        binary("add", "a + b.", {kAnyNumbers, kOrderedBounds, kShiftMode},
               {"min", "max", "shift_only"}),
        binary("sub", "a - b.", {kAnyNumbers, kOrderedBounds, kShiftMode},
               {"min", "max", "shift_only"}),
        binary("mul", "a * b.", {kAnyNumbers, kOrderedBounds}, {"min", "max"}),
        binary("div", "a / b. Integers truncate, and fail the job if b is 0.",
               {kFloatOrInteger, kOrderedBounds}, {"min", "max"}),
        binary("floor_div", "a / b, rounded down. Integers fail as in `div`.", {kFloatOrInteger}),
        binary("floor_mod", "The remainder of a / b, with b's sign. Integers fail as in `div`.",
               {kFloatOrInteger}),
        binary("maximum", "The greater stored value.", {kAnyNumbers, kNanMayPropagate}, {"nan"}),
        binary("minimum", "The lesser stored value.", {kAnyNumbers, kNanMayPropagate}, {"nan"}),
        binary("pow", "a to the power b, with the special values of C's `pow`.", {kFloatOnly}),
        binary("prelu", "a if positive, else a * b.", {kSlopeTypes}),
        binary("squared_difference", "(a - b) squared.", {kAnyNumbers, kNoQuantizedInt16}),
        binary("equal", "a == b.", {kComparable}),
        binary("not_equal", "a != b.", {kComparable}),
        binary("less", "a < b.", {kComparable}),
        binary("less_equal", "a <= b.", {kComparable}),
        binary("logical_and", "a and b.", {kAllBool}),
        binary("logical_or", "a or b.", {kAllBool}),
        {"logical_not", "Not a.", {1, 1}, {}, same_shape, {kAllBool}},
        {"select",
         "Of (condition, a, b): a where the condition holds, else b.",
         {3, 3},
         {},
         broadcast_inputs,
         {kSelectable}},
        {"require",
         "Of (x, condition): x. The job fails with `message` unless all of the condition holds.",
         {2, 2},
         {"message"},
         same_shape,
         {kCheckable}},
    };
}

}  // namespace npu::umd
