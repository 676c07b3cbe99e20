// SPDX-License-Identifier: MIT
// LSTM in its three forms, RNN in its three, and SVDF. Each keeps its state in variable tensors.
#include <algorithm>
#include <array>

#include "umd/graph/control.hpp"
#include "umd/graph/operators/lstm.hpp"
#include "umd/graph/shapes.hpp"
#include "umd/import/arrays.hpp"
#include "umd/import/tflite/mapping.hpp"

namespace npu::umd::tflite {
namespace {

enum Activation { kNone, kRelu, kReluN1To1, kRelu6, kTanh };

Value activate(const Mapping& m, const Value& x) {
    switch (option(m, "fused_activation_function")) {
    case kNone: return x;
    case kRelu: return clamped(x, 0);
    case kReluN1To1: return clamped(x, -1, 1);
    case kRelu6: return clamped(x, 0, 6);
    case kTanh: return apply("tanh", {x});
    default: fail(ErrorKind::Unsupported, "it is not supported with this activation");
    }
}

// With int8 weights, LiteRT quantizes each row of a float input anew.
Value product(const Mapping& m, const Value& x, const Value& weights, const Value& bias = {}) {
    Attributes attributes;
    if (!is_float(weights.type())) {
        attributes.set("quantize_input",
                       m.flag("asymmetric_quantize_inputs") ? "asymmetric" : "symmetric");
    }
    return apply("fully_connected", {x, weights, bias}, attributes);
}

Value real(const Value& weights) {
    return is_float(weights.type()) ? weights : apply("dequantize", {weights});
}

// A variable tensor may have any shape with the right number of elements.
Value state_of(const Mapping& m, std::size_t index, std::int64_t batch) {
    const Value state = m.in(index);
    expect(state.tensor().role == TensorRole::State, "its input '{}' is not a variable",
           state.tensor().name);
    expect(batch > 0, "its input has the shape {}", m.shape());
    return reshaped(state, {batch, state.count() / batch});
}

// From the operator's order of axes to [time, batch, features], and back.
Value by_time(const Mapping& m, const Value& x) {
    expect(x.rank() == 3, "its input has the shape {}", x.shape());
    return m.flag("time_major") ? x : swapped(x, 0, 1);
}

// The input of an operator that takes one step.
Value as_one_step(const Value& x) {
    expect(x.rank() == 2, "its input has the shape {}", x.shape());
    return reshaped(x, unsqueezed(x.shape(), {0}));
}

// Runs the steps, stores the last states, and gives the first of the states at each step.
Value run_steps(const Mapping& m, Values shares, const std::vector<std::size_t>& states,
                bool backwards,
                const std::function<Values(const Values& shares, const Values& states)>& step) {
    Values initial;
    for (const std::size_t index : states) {
        initial.push_back(state_of(m, index, shares[0].shape()[1]));
    }
    for (Value& x : shares) {
        x = backwards ? reversed(x, 0) : x;
    }
    const Values results = scan(shares, initial, [&](const Values& now, const Values& before) {
        const Values after = step(now, before);
        return Pass{after, {after[0]}};
    });
    for (std::size_t i = 0; i < states.size(); ++i) {
        m.builder.store(results[i], m.in(states[i]));
    }
    return backwards ? reversed(results.back(), 0) : results.back();
}

enum Gate : std::size_t { kInputGate, kForgetGate, kCellGate, kOutputGate };

// Where an LSTM's operands are. Those of the gates come in the order above.
struct LstmPlaces {
    std::size_t input_weights = 1;
    std::size_t hidden = 18;  // and then the cell state
    std::optional<std::size_t> layer_norms = 20;
    std::size_t auxiliary_weights = 0;

    std::size_t recurrent_weights() const { return input_weights + 4; }
    std::size_t biases() const { return input_weights + 11; }
    std::size_t projection() const { return input_weights + 15; }

    // The cell gate has none.
    Value peephole(const Mapping& m, std::size_t gate) const {
        return gate == kCellGate
                   ? Value()
                   : m.optional_in(input_weights + 8 + std::min<std::size_t>(gate, 2));
    }
};

// The graph's own operator, which has LiteRT's integer arithmetic. `x` has its batch first.
Value plain_lstm(const Mapping& m, const Value& x) {
    const LstmPlaces at;
    refuse_if(option(m, "fused_activation_function") != kTanh, "an activation other than tanh");
    Values inputs{x, state_of(m, at.hidden, x.shape()[0]),
                  state_of(m, at.hidden + 1, x.shape()[0])};
    constexpr std::array kGraphOrder{kForgetGate, kCellGate, kOutputGate, kInputGate};
    for (const Gate gate : kGraphOrder) {
        for (const std::size_t first : {at.input_weights, at.recurrent_weights(), at.biases()}) {
            inputs.push_back(m.has_input(at.input_weights + gate) ? m.in(first + gate) : Value());
        }
    }
    inputs.insert(inputs.end(),
                  {m.optional_in(at.projection()), m.optional_in(at.projection() + 1)});

    Attributes attributes{{"cell_clip", m.real("cell_clip", 0)},
                          {"projection_clip", m.real("proj_clip", 0)}};
    if (!is_float(m.output().type)) {
        refuse_if(m.op.intermediates.size() > 5, "8-bit gates");
        // Before a projection, LiteRT applies the zero point with the opposite sign.
        const Quantization hidden = m.intermediate(4).quantization;
        attributes.set("hidden_scale", hidden.scale());
        attributes.set("hidden_zero_point",
                       m.has_input(at.projection()) ? -hidden.zero_point() : hidden.zero_point());
        for (std::size_t i = 0; i < kGraphOrder.size(); ++i) {
            const Gate gate = kGraphOrder[i];
            inputs.insert(inputs.end(),
                          {at.peephole(m, gate), m.optional_in(*at.layer_norms + gate)});
            if (inputs.back()) {
                attributes.set(lstm::kSumScales[i], m.intermediate(gate).quantization.scale());
            }
        }
    }
    const Values results = m.builder.add("lstm", inputs, attributes, {m.output().encoding()});
    m.builder.store(results[1], m.in(at.hidden));
    m.builder.store(results[2], m.in(at.hidden + 1));
    return results[0];
}

// As in LiteRT, clipping turns a NaN into the upper bound.
Value clipped(const Mapping& m, const Value& x, std::string_view name) {
    const float clip = m.real(name, 0);
    return clip > 0 ? clamped(apply("minimum", {x, x.scalar(clip)}), -clip) : x;
}

// What one direction of a layer reads, with its time first.
struct Sequence {
    Value x;
    Value auxiliary;
    bool backwards = false;

    // Its share of a gate at every step.
    Value times(const Mapping& m, std::size_t weights, std::size_t auxiliary_weights,
                const Value& bias) const {
        const Value share = product(m, x, m.in(weights), bias);
        return auxiliary ? share + product(m, auxiliary, m.in(auxiliary_weights)) : share;
    }
};

// Both directions read an auxiliary input that has weights. Without them, it is the backward
// direction's own input.
std::array<Sequence, 2> both_ways(const Mapping& m, std::size_t auxiliary, std::size_t weights) {
    const Value x = by_time(m, m.in());
    const Value other = m.has_input(auxiliary) ? by_time(m, m.in(auxiliary)) : Value();
    // LiteRT steps through both inputs alike, so no other case has a reference.
    refuse_if(other && (other.shape() != x.shape() || !is_float(m.in(2).type())),
              "an auxiliary input, unless that has the input's shape and the weights are floats");
    if (m.has_input(weights)) {
        return {{{x, other}, {x, other, true}}};
    }
    return {{{x}, {other ? other : x, {}, true}}};
}

Value float_lstm(const Mapping& m, const Sequence& input, const LstmPlaces& at) {
    const bool normalises = at.layer_norms && m.has_input(*at.layer_norms + kForgetGate);
    const std::size_t first_gate = m.has_input(at.input_weights) ? kInputGate : kForgetGate;
    Values shares;
    for (std::size_t gate = first_gate; gate <= kOutputGate; ++gate) {
        shares.push_back(input.times(m, at.input_weights + gate, at.auxiliary_weights + gate,
                                     normalises ? Value() : m.in(at.biases() + gate)));
    }
    const auto step = [&](const Values& now, const Values& states) {
        const auto sum_of = [&](std::size_t gate, const Value& cell) {
            const Value weights = m.in(at.recurrent_weights() + gate);
            Value sum = now[gate - first_gate] + (m.flag("diagonal_recurrent_tensors")
                                                      ? states[0] * real(weights)
                                                      : product(m, states[0], weights));
            if (const Value peephole = at.peephole(m, gate)) {
                sum = sum + cell * real(peephole);
            }
            return normalises ? apply("layer_norm",
                                      {sum, m.in(*at.layer_norms + gate), m.in(at.biases() + gate)},
                                      {{"epsilon", 1e-8}})
                              : sum;
        };
        const Value forget = apply("logistic", {sum_of(kForgetGate, states[1])});
        const Value admit = first_gate == kInputGate
                                ? apply("logistic", {sum_of(kInputGate, states[1])})
                                : forget.scalar(1) - forget;
        const Value cell = clipped(
            m, forget * states[1] + admit * activate(m, sum_of(kCellGate, {})), "cell_clip");
        const Value hidden = apply("logistic", {sum_of(kOutputGate, cell)}) * activate(m, cell);
        if (!m.has_input(at.projection())) {
            return Values{hidden, cell};
        }
        return Values{
            clipped(m,
                    product(m, hidden, m.in(at.projection()), m.optional_in(at.projection() + 1)),
                    "proj_clip"),
            cell};
    };
    return run_steps(m, shares, {at.hidden, at.hidden + 1}, input.backwards, step);
}

Value lstm_over_time(const Mapping& m, const Value& x) {
    const LstmPlaces at;
    const bool is_plain = option(m, "fused_activation_function") == kTanh &&
                          !at.peephole(m, kForgetGate) && !m.has_input(*at.layer_norms + 1) &&
                          !m.flag("diagonal_recurrent_tensors") &&
                          is_float(m.in(at.input_weights + 1).type());
    return is_plain || !is_float(x.type()) ? swapped(plain_lstm(m, swapped(x, 0, 1)), 0, 1)
                                           : float_lstm(m, {x}, at);
}

Value map_sequence_lstm(Mapping& m) {
    return by_time(m, lstm_over_time(m, by_time(m, m.in())));
}

// Of (input, hidden state, weights for both, bias, cell state), with the gates input, cell, forget
// and output. Its two further outputs are its own working memory.
Value basic_lstm(Mapping& m) {
    refuse_if(!is_float(m.in().type()), "integers in its basic form");
    const Value both = joined({m.in(0), m.in(1)}, m.in().rank() - 1);
    const Value sums = product(m, both, m.in(2), m.in(3));
    const Values gates = split(sums, sums.rank() - 1, Integers(4, sums.shape().back() / 4));
    const auto gate = [&](std::size_t index) { return apply("logistic", {gates[index]}); };
    const Value cell = gate(0) * apply("tanh", {gates[1]}) + gate(2) * m.in(4);
    const Value hidden = gate(3) * apply("tanh", {cell});
    for (const auto& [value, index] : {std::pair(hidden, 1), std::pair(cell, 4)}) {
        if (m.in(index).tensor().role == TensorRole::State) {
            m.builder.store(value, m.in(index));
        }
    }
    return m.give({hidden, cell, both, sums});
}

Value map_lstm(Mapping& m) {
    if (m.flag("kernel_type")) {
        return basic_lstm(m);
    }
    const Value steps = lstm_over_time(m, as_one_step(m.in()));
    return reshaped(steps, dimensions(steps.shape(), 1, 3));
}

Value give_directions(Mapping& m, const Value& forward, const Value& backward) {
    const Values both{by_time(m, forward), by_time(m, backward)};
    return m.flag("merge_outputs") ? joined(both, 2) : m.give(both);
}

Value map_bidirectional_lstm(Mapping& m) {
    const LstmPlaces first{1, 35, {}, 40};
    const auto inputs = both_ways(m, 39, first.auxiliary_weights + kForgetGate);
    const Value forward = float_lstm(m, inputs[0], first);
    return give_directions(m, forward, float_lstm(m, inputs[1], {18, 37, {}, 44}));
}

// From `first` on: weights, recurrent weights, bias and state.
Value rnn(const Mapping& m, const Sequence& input, std::size_t first,
          std::size_t auxiliary_weights = 0) {
    refuse_if(!is_float(input.x.type()), name_of(input.x.type()));
    return run_steps(
        m, {input.times(m, first, auxiliary_weights, m.in(first + 2))}, {first + 3},
        input.backwards, [&](const Values& now, const Values& states) {
            return Values{activate(m, now[0] + product(m, states[0], m.in(first + 1)))};
        });
}

Value map_rnn(Mapping& m) {
    const Value steps = rnn(m, {as_one_step(m.in())}, 1);
    return reshaped(steps, dimensions(steps.shape(), 1, 3));
}

Value map_bidirectional_rnn(Mapping& m) {
    refuse_if(m.has_input(9) && !m.has_input(10) && !m.flag("time_major"),
              "a backward input whose batch comes first, which LiteRT ignores");
    const auto inputs = both_ways(m, 9, 10);
    const Value forward = rnn(m, inputs[0], 1, 10);
    return give_directions(m, forward, rnn(m, inputs[1], 5, 11));
}

// Plain int32 sums in the steps of `to`, by the factor that LiteRT works out in fp32.
Value rescaled(const Value& sums, float from, const Encoding& to) {
    const Encoding unit(to.type, {{1}, {to.quantization.zero_point()}});
    return relabelled(
        apply("quantize", {relabelled(sums, {{from / to.quantization.scale()}, {0}})}, {}, unit),
        to.quantization);
}

// The same for a product of 8-bit tensors, as a convolution with 16-bit results.
Value integer_features(const Value& x, const Value& weights, const Encoding& state) {
    Builder& builder = x.builder();
    const Value stored = cast(x, DataType::Int16);
    const float factor =
        x.quantization().scale() * weights.quantization().scale() / state.quantization.scale();
    const Value picture = reshaped(stored - stored.whole(x.quantization().zero_point()),
                                   {1, 1, x.shape()[0], x.shape()[1]});
    const Value filters = reshaped(weights, {weights.shape()[0], 1, 1, weights.shape()[1]});
    const Value features =
        apply("conv_2d",
              {relabelled(picture, {{factor}, {0}}), relabelled(filters, {{1}, {0}}),
               builder.integers(Integers(weights.shape()[0]), DataType::Int32)},
              {}, Encoding(DataType::Int16, {{1}, {0}}));
    return relabelled(features, state.quantization);
}

// Each filter has a memory of its latest features, which it weighs by their age.
Value map_svdf(Mapping& m) {
    const Value x = m.in(0);
    const Value by_age = m.in(2);
    const std::int64_t rank = option(m, "rank");
    expect(x.rank() == 2 && m.in(1).rank() == 2 && by_age.rank() == 2 && by_age.count() > 0 &&
               rank > 0 && by_age.shape()[0] % rank == 0,
           "a rank of {} does not fit its weights", rank);
    const std::int64_t batch = x.shape()[0];
    const std::int64_t filters = by_age.shape()[0];
    const std::int64_t length = by_age.shape()[1];
    const Value before = reshaped(state_of(m, 4, batch), {batch, filters, length});
    const bool is_real = is_float(x.type());
    refuse_if(!is_real && (x.type() != DataType::Int8 || before.type() != DataType::Int16),
              "integers but int8 with an int16 state");

    const Value features =
        is_real ? product(m, x, m.in(1)) : integer_features(x, m.in(1), before.tensor().encoding());
    const Value memory =
        joined({sliced(before, 2, 1, length - 1), reshaped(features, {batch, filters, 1})}, 2);
    m.builder.store(memory, m.in(4));

    const auto wide = [&](const Value& y) { return is_real ? real(y) : cast(y, DataType::Int32); };
    const Value each = reduced("sum", wide(memory) * wide(by_age), {2});
    Value sums = reshaped(reduced("sum", reshaped(each, {batch, filters / rank, rank}), {2}),
                          {batch, filters / rank});
    sums = m.has_input(3) ? sums + m.in(3) : sums;
    // On integers, LiteRT leaves the activation to the output's range.
    return is_real ? activate(m, sums)
                   : rescaled(sums, memory.quantization().scale() * by_age.quantization().scale(),
                              m.output().encoding());
}

}  // namespace

Mappers recurrent_mappers() {
    return {
        {"BIDIRECTIONAL_SEQUENCE_LSTM", map_bidirectional_lstm},
        {"BIDIRECTIONAL_SEQUENCE_RNN", map_bidirectional_rnn},
        {"LSTM", map_lstm},
        {"RNN", map_rnn},
        {"SVDF", map_svdf},
        {"UNIDIRECTIONAL_SEQUENCE_LSTM", map_sequence_lstm},
        {"UNIDIRECTIONAL_SEQUENCE_RNN",
         [](Mapping& m) { return by_time(m, rnn(m, {by_time(m, m.in())}, 1)); }},
    };
}

}  // namespace npu::umd::tflite
