// SPDX-License-Identifier: MIT
#include "umd/graph/operators/lstm.hpp"

#include <algorithm>
#include <cmath>

#include "umd/graph/operators/common.hpp"

namespace npu::umd {
namespace {

using namespace lstm;

void require_shape(const NodeView& view, std::size_t index, const Shape& shape) {
    if (!view.has_input(index) || view.input(index).shape != shape) {
        fail(ErrorKind::InvalidArgument, "its input {} must have the shape {}", index,
             to_string(shape));
    }
}

std::vector<Shape> infer_lstm(const NodeView& view) {
    require_rank(view.input(kSequence), 3, "sequence");
    require_rank(view.input(recurrent_weights(kForget)), 2, "recurrent weights");
    const Shape& sequence = view.input(kSequence).shape;
    const std::int64_t cells = view.input(recurrent_weights(kForget)).shape[0];
    const std::int64_t hidden = view.input(recurrent_weights(kForget)).shape[1];
    require_shape(view, kHiddenState, {sequence[0], hidden});
    require_shape(view, kCellState, {sequence[0], cells});
    for (const Gate gate : {kForget, kCell, kOutput, kInput}) {
        if (gate != kInput || view.has_input(input_weights(kInput))) {
            require_shape(view, input_weights(gate), {cells, sequence[2]});
            require_shape(view, recurrent_weights(gate), {cells, hidden});
            require_shape(view, bias(gate), {cells});
        }
        for (const std::size_t optional : {peephole(gate), norm_weights(gate)}) {
            if (view.has_input(optional)) {
                require_shape(view, optional, {cells});
            }
        }
    }
    if (view.has_input(kProjectionWeights) || hidden != cells) {
        require_shape(view, kProjectionWeights, {hidden, cells});
    }
    if (view.has_input(kProjectionBias)) {
        require_shape(view, kProjectionBias, {hidden});
    }
    return {{sequence[0], sequence[1], hidden}, {sequence[0], hidden}, {sequence[0], cells}};
}

bool is_integer_lstm(const NodeView& view) {
    const auto is = [](const Tensor& t, DataType type) {
        return t.type == type && is_quantized(t);
    };
    for (std::size_t i = input_weights(kForget); i < view.node.inputs.size(); ++i) {
        if (!view.has_input(i)) {
            continue;
        }
        const Tensor& tensor = view.input(i);
        const bool is_matrix = tensor.shape.size() == 2;
        const bool is_symmetric = is(tensor, is_matrix ? DataType::Int8 : DataType::Int16) &&
                                  tensor.quantization.zero_point() == 0;
        if (is_matrix || i > kProjectionBias ? !is_symmetric : tensor.type != DataType::Int32) {
            return false;
        }
    }
    return is(view.input(kSequence), DataType::Int8) && is(view.output(0), DataType::Int8) &&
           is(view.input(kHiddenState), DataType::Int8) && is(view.output(1), DataType::Int8) &&
           is(view.input(kCellState), DataType::Int16) && is(view.output(2), DataType::Int16);
}

constexpr Constraint kLstmTypes{
    "The tensors are float, without peepholes or norms; or int8, with symmetric weights, int32 "
    "biases, and int16 for the cell state, peepholes and norms.",
    [](const NodeView& view) {
        return all_real(view) ? view.node.inputs.size() <= peephole(kForget)
                              : is_integer_lstm(view);
    }};

constexpr Constraint kIntegerScales{
    "With integers, the cell state's scale is a power of two from 2^-15 to 2^-9, and "
    "the attributes' scales are positive.",
    [](const NodeView& view) {
        if (all_real(view)) {
            return true;
        }
        const float exponent = std::log2(view.input(kCellState).quantization.scale());
        const auto is_positive = [&](std::string_view name) {
            const double scale = view.attributes().real(name);
            return scale > 1e-30 && scale < 1e30;
        };
        return std::abs(exponent - std::round(exponent)) < 1e-3F && exponent > -15.5F &&
               exponent < -8.5F && is_positive("hidden_scale") &&
               std::ranges::all_of(kSumScales, is_positive);
    }};

constexpr Constraint kNoneEmpty{
    "No tensor is empty.", [](const NodeView& view) {
        return all_tensors(view, [](const Tensor& t) { return element_count(t.shape) > 0; });
    }};

}  // namespace

Operators lstm_operators() {
    return {{
        "lstm",
        "Of (sequence [batch, time, features], hidden state, cell state; input weights, recurrent "
        "weights and bias of the forget, cell, output and optional input gate; projection "
        "weights?, projection bias?; each gate's peephole? and layer norm weights?). Gives the "
        "hidden state at each step, and both states after the last.",
        {input_weights(kInput), peephole(kGates)},
        {{"cell_clip", Real, 0},
         {"projection_clip", Real, 0},
         {"hidden_scale", Real, 0},
         {"hidden_zero_point", Integer, 0, -128, 127},
         {kSumScales[kForget], Real, 1},
         {kSumScales[kCell], Real, 1},
         {kSumScales[kOutput], Real, 1},
         {kSumScales[kInput], Real, 1}},
        0,
        infer_lstm,
        {kLstmTypes, kIntegerScales, kNoneEmpty},
    }};
}

}  // namespace npu::umd
