// SPDX-License-Identifier: MIT
// Functions of two or three tensors, which broadcast.
#include <cstring>

#include "umd/graph/operators/common.hpp"
#include "umd/graph/operators/folding.hpp"

namespace npu::umd {
namespace {

constexpr Constraint kAllBool{"The tensors are bool.", [](const NodeView& view) {
                                  return all_one_type(view) && view.output().type == DataType::Bool;
                              }};

constexpr Constraint kBits{
    "The tensors are bool, or of one integer type without quantization.",
    [](const NodeView& view) { return all_plain_integer(view) || kAllBool.holds(view); }};

constexpr Constraint kIntegers{"The tensors have one integer type without quantization.",
                               all_plain_integer};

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
    "The condition is bool, and the output has the type of x.", [](const NodeView& view) {
        return view.input(1).type == DataType::Bool && view.input(0).type == view.output().type;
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

// Only a positive divisor, since any other may fail the job or overflow.
template <typename Function>
std::optional<std::int64_t> quotient_of(std::int64_t a, std::int64_t b) {
    return b > 0 ? if_small<Function>(a, b) : std::nullopt;
}

using FloorMod = decltype([](std::int64_t a, std::int64_t b) { return (a % b + b) % b; });
using FloorDiv = decltype([](std::int64_t a, std::int64_t b) {
    return (a - FloorMod()(a, b)) / b;
});
using Greater = decltype([](std::int64_t a, std::int64_t b) { return std::max(a, b); });
using Lesser = decltype([](std::int64_t a, std::int64_t b) { return std::min(a, b); });

Folded fold_select(const NodeView& view) {
    const Tensor& output = view.output();
    const Integers conditions = integer_values(broadcast_to(view.input(0), output.shape));
    const Tensor sides[] = {broadcast_to(view.input(2), output.shape),
                            broadcast_to(view.input(1), output.shape)};
    const std::int64_t size = size_of(output.type);
    std::vector<std::byte> bytes(output.byte_size());
    for (std::size_t i = 0; i < conditions.size(); ++i) {
        std::memcpy(&bytes[i * size], &sides[conditions[i]].data.bytes[i * size], size);
    }
    return SharedBytes::own(std::move(bytes));
}

Operator binary(std::string_view kind, std::string_view description,
                std::vector<Constraint> constraints, std::uint32_t traits = 0,
                Specs attributes = {}, decltype(Operator::fold) fold = {}) {
    return {kind,
            description,
            {2, 2},
            std::move(attributes),
            kElementwise | kMixesFloats | traits,
            broadcast_inputs,
            std::move(constraints),
            std::move(fold)};
}

template <typename Function>
Operator arithmetic(std::string_view kind, std::string_view description, Specs attributes = {}) {
    return binary(kind, description, {kAnyNumbers}, kRescales, bounded(std::move(attributes)),
                  folding(real_of<Function>, if_small<Function>));
}

template <typename Function>
Operator extreme(std::string_view kind, std::string_view description) {
    return binary(kind, description, {kAnyNumbers}, 0, {choice("nan", {"second", "propagate"})},
                  folding(nullptr, integer_of<Function>));
}

template <typename Function>
Operator test(std::string_view kind, std::string_view description, const Constraint& types) {
    return binary(kind, description, {types}, kGivesBool, {},
                  folding(nullptr, integer_of<Function>));
}

template <typename Function>
Operator bitwise(std::string_view kind, std::string_view description) {
    return binary(kind, description, {kBits}, 0, {}, folding(nullptr, integer_of<Function>));
}

}  // namespace

Operators arithmetic_operators() {
    return {
        arithmetic<std::plus<>>("add", "a + b.", {flag("shift_only")}),
        arithmetic<std::minus<>>("sub", "a - b.", {flag("shift_only")}),
        arithmetic<std::multiplies<>>("mul", "a * b."),
        binary("div", "a / b. Integers truncate, and fail the job if b is 0.", {kFloatOrInteger},
               kChecksNonzero, bounded(),
               folding(real_of<std::divides<>>, quotient_of<std::divides<>>)),
        binary("floor_div", "a / b, rounded down. Integers fail as in `div`.", {kFloatOrInteger},
               kChecksNonzero, {}, folding(nullptr, quotient_of<FloorDiv>)),
        binary("floor_mod", "The remainder of a / b, with b's sign. Integers fail as in `div`.",
               {kFloatOrInteger}, kChecksNonzero, {}, folding(nullptr, quotient_of<FloorMod>)),
        extreme<Greater>("maximum", "The greater stored value. If either is NaN: b, or that NaN."),
        extreme<Lesser>("minimum", "The lesser stored value. If either is NaN: b, or that NaN."),
        binary("pow", "a to the power b, with the special values of C's `pow`.", {kFloatOnly}),
        binary("prelu", "a if positive, else a * b.", {kSlopeTypes}),
        binary("squared_difference", "(a - b) squared.", {kAnyNumbers, kNoQuantizedInt16}),
        test<std::equal_to<>>("equal", "a == b.", kComparable),
        test<std::not_equal_to<>>("not_equal", "a != b.", kComparable),
        test<std::less<>>("less", "a < b.", kComparable),
        test<std::less_equal<>>("less_equal", "a <= b.", kComparable),
        test<std::logical_and<>>("logical_and", "a and b.", kAllBool),
        test<std::logical_or<>>("logical_or", "a or b.", kAllBool),
        bitwise<std::bit_and<>>("bitwise_and", "The bits that both a and b have."),
        bitwise<std::bit_or<>>("bitwise_or", "The bits that a or b has."),
        bitwise<std::bit_xor<>>("bitwise_xor", "The bits in which a and b differ."),
        binary("shift_left", "a times 2^b, which wraps. A negative b shifts every bit out.",
               {kIntegers}),
        binary("shift_right", "a over 2^b, rounded down. A negative b shifts every bit out.",
               {kIntegers}),
        {"logical_not",
         "Not a.",
         {1, 1},
         {},
         kElementwise,
         same_shape,
         {kAllBool},
         folding(nullptr, integer_of<decltype([](auto a, auto) { return a == 0; })>)},
        {"select",
         "Of (condition, a, b): a where the condition holds, else b.",
         {3, 3},
         {},
         kElementwise | kGivesSecond,
         broadcast_inputs,
         {kSelectable},
         fold_select},
        {"require",
         "Of (x, condition): x. The job fails with `message` unless all of the condition holds.",
         {2, 2},
         {{"message", Text}},
         kAlongAxes | kChecksNonzero,
         same_shape,
         {kCheckable}},
    };
}

}  // namespace npu::umd
