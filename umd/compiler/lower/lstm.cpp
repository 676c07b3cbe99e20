// SPDX-License-Identifier: MIT
// TFLite's LSTM, with LiteRT's arithmetic, as a loop over the steps.
#include "umd/graph/operators/lstm.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "umd/compiler/lower/integer_norm.hpp"
#include "umd/compiler/lower/mac_kernel.hpp"
#include "umd/compiler/lower/quantized_functions.hpp"
#include "umd/compiler/lower/vector_math.hpp"

namespace npu::umd {
namespace {

using namespace lstm;

// rows x weights + bias, through a result stage.
View project(Lowering& l, const Term& rows, std::size_t weights, const View& bias,
             const npu_result& result) {
    const DataType accumulator = compute_type_for(rows.view.type);
    View output = l.temporary(static_cast<DataType>(result.type),
                              {rows.view.shape[0], l.input(weights).shape[0]});
    const bool converts = bias.present() && bias.type != accumulator;
    add_mac_kernel(l, kernel::MatMul{{accumulator, rows.zero_point, 0, result}},
                   {rows.view,
                    l.in(weights),
                    converts ? VectorMath(l, accumulator)(NPU_FN_MOVE, {bias}) : bias,
                    {}},
                   output);
    return output;
}

float clip_of(const Lowering& l, std::string_view name) {
    const auto clip = static_cast<float>(l.attributes().real(name));
    return clip > 0 ? clip : HUGE_VALF;
}

class FloatCell {
public:
    explicit FloatCell(Lowering& l) : l_(l), f_(l, DataType::Float32) {}

    View from_input(Gate gate, const View& rows) const {
        return project(l_, rows, input_weights(gate), l_.in(bias(gate)),
                       plain_result(DataType::Float32));
    }

    View activate(Gate gate, const View& from_input, const View& hidden, const View&) const {
        const View sum = f_(NPU_FN_ADD, {from_input, project(l_, hidden, recurrent_weights(gate),
                                                             {}, plain_result(DataType::Float32))});
        return f_(gate == kCell ? NPU_FN_TANH : NPU_FN_LOGISTIC, {sum});
    }

    View complement(const View& gate) const { return f_(NPU_FN_SUB, {1, gate}); }

    View next_cell(const std::array<View, kGates>& gates, const View& cell) const {
        return clipped(f_(NPU_FN_ADD, {f_(NPU_FN_MUL, {gates[kForget], cell}),
                                       f_(NPU_FN_MUL, {gates[kInput], gates[kCell]})}),
                       "cell_clip");
    }

    View next_hidden(const View& output_gate, const View& cell) const {
        View hidden = f_(NPU_FN_MUL, {output_gate, f_(NPU_FN_TANH, {cell})});
        if (!l_.has_input(kProjectionWeights)) {
            return hidden;
        }
        return clipped(project(l_, hidden, kProjectionWeights, l_.in(kProjectionBias),
                               plain_result(DataType::Float32)),
                       "projection_clip");
    }

private:
    // As in LiteRT, clipping turns a NaN into the upper bound.
    View clipped(const View& x, std::string_view name) const {
        const float clip = clip_of(l_, name);
        return std::isinf(clip) ? x : f_(NPU_FN_MIN, {x, clip}, bounded_real(-clip, clip));
    }

    Lowering& l_;
    VectorMath f_;
};

// Gates are int16, with 12 fractional bits before their activation and 15 after it.
class IntegerCell {
public:
    explicit IntegerCell(Lowering& l)
        : l_(l),
          i32_(l, DataType::Int32),
          cell_exponent_(static_cast<int>(std::round(std::log2(scale(kCellState))))),
          logistic_(l, kGateType, kGateType, fixed_point_logistic()),
          tanh_(l, kGateType, kGateType, fixed_point_tanh(3)),
          cell_tanh_(l, kGateType, kGateType, fixed_point_tanh(15 + cell_exponent_)) {}

    View from_input(Gate gate, const View& rows) const {
        return project(l_, {rows, zero_point(kSequence)}, input_weights(gate),
                       normalises(gate) ? View() : l_.in(bias(gate)),
                       saturating(kGateType, 0,
                                  Scaling::twice_rounded(
                                      to_sum(gate, input_weights(gate), scale(kSequence)))));
    }

    View activate(Gate gate, const View& from_input, const View& hidden, const View& cell) const {
        const Multiplier to_recurrent = to_sum(gate, recurrent_weights(gate), scale(kHiddenState));
        const View recurrent =
            project(l_, {hidden, zero_point(kHiddenState)}, recurrent_weights(gate), {},
                    saturating(DataType::Int32, 0, Scaling::twice_rounded(to_recurrent)));
        View sum = i32_(NPU_FN_ADD, {from_input, recurrent}, saturating(kGateType));
        if (l_.has_input(peephole(gate))) {
            sum = i32_(NPU_FN_ADD, {sum, through_peephole(gate, cell)}, saturating(kGateType));
        }
        if (normalises(gate)) {
            sum = integer_layer_norm(l_, sum, l_.in(norm_weights(gate)), scale(norm_weights(gate)),
                                     l_.in(bias(gate)));
        }
        return gate == kCell ? tanh_(sum) : logistic_(sum);
    }

    View complement(const View& gate) const { return i32_(NPU_FN_SUB, {32767, gate}); }

    View next_cell(const std::array<View, kGates>& gates, const View& cell) const {
        const auto product = [&](const View& a, const View& b, int shift) {
            return i32_(NPU_FN_SHIFT_RIGHT_ROUND, {i32_(NPU_FN_MUL, {a, b}), shift},
                        plain_result(kGateType));
        };
        return i32_(NPU_FN_ADD,
                    {product(gates[kForget], cell, 15),
                     product(gates[kInput], gates[kCell], 30 + cell_exponent_)},
                    clipped(saturating(kGateType), "cell_clip", scale(kCellState)));
    }

    View next_hidden(const View& output_gate, const View& cell) const {
        const auto hidden_scale = static_cast<float>(l_.attributes().real("hidden_scale"));
        const auto hidden_zero =
            static_cast<std::int32_t>(l_.attributes().integer("hidden_zero_point"));
        const Scaling to_hidden =
            Scaling::twice_rounded(static_cast<float>(0x1p-30 / hidden_scale));
        View hidden = i32_(NPU_FN_MUL, {output_gate, cell_tanh_(cell)},
                           saturating(DataType::Int8, hidden_zero, to_hidden));
        if (!l_.has_input(kProjectionWeights)) {
            return hidden;
        }
        const Scaling to_state =
            Scaling::twice_rounded(scale(kProjectionWeights) * hidden_scale / scale(kHiddenState));
        return project(l_, {hidden, hidden_zero}, kProjectionWeights, l_.in(kProjectionBias),
                       clipped(saturating(DataType::Int8, zero_point(kHiddenState), to_state),
                               "projection_clip", l_.output().quantization.scale()));
    }

private:
    static constexpr DataType kGateType = DataType::Int16;

    float scale(std::size_t input) const { return l_.input(input).quantization.scale(); }
    std::int32_t zero_point(std::size_t input) const {
        return l_.input(input).quantization.zero_point();
    }

    bool normalises(Gate gate) const { return l_.has_input(norm_weights(gate)); }

    // For a product of these weights and of values in steps of `step`.
    Multiplier to_sum(Gate gate, std::size_t weights, float step) const {
        const auto sum_step =
            static_cast<float>(normalises(gate) ? l_.attributes().real(kSumScales[gate]) : 0x1p-12);
        return Multiplier::of(scale(weights) * step / sum_step);
    }

    // LiteRT's final shift rounds a tie upward in each whole vector of cells, and away from zero in
    // the cells that are left over.
    View through_peephole(Gate gate, const View& cell) const {
        constexpr std::size_t kLanes = 16;
        const Multiplier factor = to_sum(gate, peephole(gate), std::ldexp(1.0F, cell_exponent_));
        const int shift = std::max(-factor.exponent, 0);
        const View high =
            i32_(NPU_FN_MUL, {cell, l_.in(peephole(gate))},
                 saturating(DataType::Int32, 0,
                            Scaling::twice_rounded({factor.fraction, factor.exponent + shift})));
        Integers is_left_over(cell.shape[1], 1);
        std::fill_n(is_left_over.begin(), is_left_over.size() / kLanes * kLanes, 0);
        const View upward = i32_(NPU_FN_SHIFT_RIGHT,
                                 {i32_(NPU_FN_ADD, {high, (std::int64_t{1} << shift) / 2}), shift});
        return i32_(NPU_FN_SELECT, {l_.integers(DataType::Int32, is_left_over),
                                    i32_(NPU_FN_SHIFT_RIGHT_ROUND, {high, shift}), upward});
    }

    npu_result clipped(npu_result result, std::string_view name, float step) const {
        const float steps = std::min(clip_of(l_, name) / step, static_cast<float>(result.max));
        if (std::isfinite(clip_of(l_, name)) && steps >= 1) {
            result.max = static_cast<std::int64_t>(steps);
            result.min = -result.max;
        }
        return result;
    }

    Lowering& l_;
    VectorMath i32_;
    int cell_exponent_;
    Table logistic_;
    Table tanh_;
    Table cell_tanh_;
};

template <typename Cell>
void add_steps(Lowering& l, const Cell& arithmetic) {
    const Shape& shape = l.input(kSequence).shape;
    const bool coupled = !l.has_input(input_weights(kInput));
    const std::vector<Gate> computed = coupled ? std::vector{kForget, kCell, kOutput}
                                               : std::vector{kForget, kCell, kOutput, kInput};

    // The input's share of each gate does not depend on the state, so all steps take one product.
    const View rows = l.reshaped(l.in(kSequence), {shape[0] * shape[1], shape[2]});
    std::array<View, kGates> from_input;
    for (const Gate gate : computed) {
        const View all = arithmetic.from_input(gate, rows);
        from_input[gate] = l.reshaped(all, {shape[0], shape[1], all.shape[1]});
    }

    const VectorMath math(l, compute_type_for(rows.type));
    const auto store = [&](const View& value, const View& destination) {
        math.into(destination, NPU_FN_MOVE, {value}, plain_result(destination.type));
    };
    const auto carrier_of = [&](const View& state) {
        const DataType type = is_float(state.type) ? DataType::Float32 : state.type;
        View carrier = l.temporary(type, state.shape, Buffer::Kind::Variable);
        store(state, carrier);
        return carrier;
    };
    const View hidden = carrier_of(l.in(kHiddenState));
    const View cell = carrier_of(l.in(kCellState));
    const View sequence = l.temporary(hidden.type, l.output(0).shape, Buffer::Kind::Variable);
    l.fill(sequence, 0);

    const Lowering::Loop loop = l.start_loop();
    const auto activate = [&](Gate gate) {
        const View& all = from_input[gate];
        const View now = l.temporary(all.type, all.indexed(1, 0).shape);
        l.add(kernel::Indexed{false, shape[1], all.strides[1]},
              {all.indexed(1, 0), loop.index.broadcast(now.shape)}, now);
        return arithmetic.activate(gate, now, hidden, cell);
    };
    std::array<View, kGates> gates{activate(kForget), activate(kCell)};
    gates[kInput] = coupled ? arithmetic.complement(gates[kForget]) : activate(kInput);
    store(arithmetic.next_cell(gates, cell), cell);
    // The output gate's peephole sees the new cell state.
    store(arithmetic.next_hidden(activate(kOutput), cell), hidden);
    l.add(kernel::Indexed{true, shape[1], sequence.strides[1]},
          {hidden, loop.index.broadcast(hidden.shape)}, sequence.indexed(1, 0));
    l.end_loop(loop, shape[1]);

    store(sequence, l.out(0));
    store(hidden, l.out(1));
    store(cell, l.out(2));
}

void lower_lstm(Lowering& l) {
    is_float(l.input().type) ? add_steps(l, FloatCell(l)) : add_steps(l, IntegerCell(l));
}

}  // namespace

Lowerers lstm_lowerers() {
    return {{"lstm", lower_lstm}};
}

}  // namespace npu::umd
