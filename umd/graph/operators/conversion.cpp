// SPDX-License-Identifier: MIT
// Changes of type.
#include "umd/graph/operators/common.hpp"

namespace npu::umd {
namespace {

bool is_fixed_point(const Tensor& tensor) {
    return tensor.quantization.present() &&
           has_type(tensor, {DataType::UInt8, DataType::Int8, DataType::Int16, DataType::Int32});
}

constexpr Constraint kQuantizable{
    "The output is quantized to at most 32 bits. The input is float, or both have one scale.",
    [](const NodeView& view) {
        const auto one_scale = [](const Tensor& tensor) {
            return is_fixed_point(tensor) && !tensor.quantization.per_channel();
        };
        return is_real(view.input()) ? is_fixed_point(view.output()) : all_tensors(view, one_scale);
    }};

constexpr Constraint kTies{
    "`ties`, the way in which a float halfway between steps rounds, is `away` or `even`.",
    [](const NodeView& view) {
        const std::string ties = view.attributes().text("ties", "away");
        return ties == "away" || ties == "even";
    }};

constexpr Constraint kSaturateIsFlag{"`saturate` is 0 or 1.", [](const NodeView& view) {
                                         return view.attributes().integer("saturate", 0) >> 1 == 0;
                                     }};

constexpr Constraint kDequantizable{
    "The input is quantized to at most 32 bits, and the output is float.",
    [](const NodeView& view) { return is_fixed_point(view.input()) && is_real(view.output()); }};

}  // namespace

Operators conversion_operators() {
    return {
        {"cast",
         "Stored values in another type: floats truncate, and integers wrap. With `saturate` a "
         "float stops at an integer type's limits, and NaN gives the upper one.",
         {1, 1},
         {"saturate"},
         same_shape,
         {kSaturateIsFlag}},
        {"quantize",
         "Real values in the output's quantization.",
         {1, 1},
         {"ties"},
         same_shape,
         {kQuantizable, kTies}},
        {"dequantize",
         "The real values of a quantized tensor.",
         {1, 1},
         {},
         same_shape,
         {kDequantizable}},
    };
}

}  // namespace npu::umd
