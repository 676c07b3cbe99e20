// SPDX-License-Identifier: MIT
// Changes of type.
#include <cmath>

#include "umd/graph/operators/common.hpp"
#include "umd/graph/operators/folding.hpp"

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

constexpr Constraint kDequantizable{
    "The input is quantized to at most 32 bits, and the output is float.",
    [](const NodeView& view) { return is_fixed_point(view.input()) && is_real(view.output()); }};

Folded fold_cast(const NodeView& view) {
    Tensor input = view.input();
    input.quantization = {};
    const DataType type = view.output().type;
    if (is_float(type)) {
        return pack_reals(type, real_values(input));
    }
    if (!is_real(input)) {
        return pack_integers(type, integer_values(input));
    }
    const IntegerRange range = range_of(type);
    const bool saturates = view.attributes().flag("saturate");
    Integers values;
    for (const float value : real_values(input)) {
        if (type == DataType::Bool || !(std::abs(value) < 0x1p62F)) {
            return {};
        }
        const auto whole = static_cast<std::int64_t>(value);
        values.push_back(saturates ? std::clamp(whole, range.min, range.max) : whole);
    }
    return pack_integers(type, values);
}

// Weights from training with quantization come as floats.
Folded fold_quantize(const NodeView& view) {
    const Tensor& output = view.output();
    if (!is_real(view.input()) || view.attributes().text("ties") != "even" ||
        size_of(output.type) > 2) {
        return {};
    }
    const Quantization& q = output.quantization;
    const std::int64_t inner = q.per_channel() ? dense_strides(output.shape)[q.axis] : 1;
    const IntegerRange range = range_of(output.type);
    const bool nan_is_least = view.attributes().flag("nan_is_least");
    Integers stored;
    for (const float value : real_values(view.input())) {
        const std::size_t channel = stored.size() / inner % q.scales.size();
        const double steps =
            double{std::nearbyint(value / q.scales[channel])} + q.zero_points[channel];
        if (std::isnan(steps) && !nan_is_least) {
            return {};
        }
        stored.push_back(std::llround(std::fmin(std::fmax(steps, range.min), range.max)));
    }
    return pack_integers(output.type, stored);
}

Folded fold_dequantize(const NodeView& view) {
    return pack_reals(view.output().type, real_values(view.input()));
}

}  // namespace

Operators conversion_operators() {
    return {
        {"cast",
         "Stored values in another type: floats truncate, and integers wrap. With `saturate` a "
         "float stops at an integer type's limits, and NaN gives the upper one.",
         {1, 1},
         {flag("saturate")},
         kElementwise | kMixesFloats,
         same_shape,
         {},
         fold_cast},
        {"quantize",
         "Real values in the output's quantization. `ties` says how a float halfway between steps "
         "rounds. With `approximate` the result may be a step off, so that the layer before it can "
         "run on integers.",
         {1, 1},
         {choice("ties", {"away", "even"}), flag("approximate"), flag("nan_is_least")},
         kElementwise | kMixesFloats,
         same_shape,
         {kQuantizable},
         fold_quantize},
        {"dequantize",
         "The real values of a quantized tensor.",
         {1, 1},
         {},
         kElementwise | kMixesFloats | kGivesFloat,
         same_shape,
         {kDequantizable},
         fold_dequantize},
    };
}

}  // namespace npu::umd
