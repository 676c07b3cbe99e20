// SPDX-License-Identifier: MIT
// Recurrent layers as ONNX and PyTorch have them, in one direction. Each is a loop on the device.
#include "umd/graph/control.hpp"
#include "umd/graph/operators/common.hpp"

namespace npu::umd {

namespace {

enum Input {
    kSequence,
    kWeights,
    kRecurrentWeights,
    kBias,
    kRecurrentBias,
    kLengths,
    kHidden,
    kCell,
    kPeepholes,
    kProjection,
};

Value product(const Value& x, const Value& weights, const Value& bias = {}) {
    return apply("fully_connected", {x, weights, bias}, {}, DataType::Float32);
}

Value activation(const std::string& function, const Value& x, double alpha, double beta) {
    const auto above = [&](double bound, const Value& otherwise) {
        return select(apply("less", {x.scalar(bound), x}), x, otherwise);
    };
    if (function == "affine" || function == "hard_sigmoid") {
        return function == "affine" ? x * alpha + beta : clamped(x * alpha + beta, 0, 1);
    }
    if (function == "elu" || function == "leaky_relu") {
        return above(0, (function == "elu" ? apply("elu", {x}) : x) * alpha);
    }
    if (function == "scaled_tanh") {
        return apply("tanh", {x * beta}) * alpha;
    }
    if (function == "softsign") {
        return x / (apply("abs", {x}) + 1);
    }
    if (function == "thresholded_relu") {
        return above(alpha, x.scalar(0));
    }
    return function == "relu" ? clamped(x, 0) : apply(function, {x});
}

// What the three layers share. `gates` has a letter for each gate, in the order of the weights.
class Layer {
public:
    Layer(const Call& c, std::string gates) : c_(c), gates_(std::move(gates)) {
        expect(c.in(kSequence).rank() == 3 && c.in(kRecurrentWeights).rank() == 2,
               "its sequence has the shape {}, and its recurrent weights {}",
               to_string(c.in(kSequence).shape()), to_string(c.in(kRecurrentWeights).shape()));
        batch_ = c.in(kSequence).shape()[1];
        cells_ = c.in(kRecurrentWeights).shape()[0] / std::ssize(gates_);
        width_ = c.in(kProjection) ? c.in(kRecurrentWeights).shape()[1] : cells_;
        const std::int64_t rows = cells_ * std::ssize(gates_);
        const Shape shapes[] = {c.in(kSequence).shape(),
                                {rows, c.in(kSequence).shape()[2]},
                                {rows, width_},
                                {rows},
                                {rows},
                                {batch_},
                                {batch_, width_},
                                {batch_, cells_},
                                {3, cells_},
                                {width_, cells_}};
        for (std::size_t i = 0; i < std::size(shapes); ++i) {
            if (c.in(i)) {
                expect(c.in(i).shape() == shapes[i], "its input {} has the shape {} in place of {}",
                       i, to_string(c.in(i).shape()), to_string(shapes[i]));
            }
        }
    }

    // A gate's part of the last axis, or with `axis` 0 of the weights' rows.
    Value part(const Value& x, char gate, std::size_t axis = 1) const {
        return x ? sliced(x, axis, static_cast<std::int64_t>(gates_.find(gate)) * cells_, cells_)
                 : x;
    }

    Value activated(std::string_view role, const Value& sum) const {
        const double clip = c_.attributes().real("clip");
        const Value x = clip > 0 && role != "output" ? clamped(sum, -clip, clip) : sum;
        return activation(c_.attributes().text(role), x,
                          c_.attributes().real(fmt::format("{}_alpha", role)),
                          c_.attributes().real(fmt::format("{}_beta", role)));
    }

    Value as_factor(const Value& x) const {
        return c_.attributes().flag("quantize_inputs")
                   ? apply("dequantize_linear", c_.builder.add("dynamic_quantize", {x}), {})
                   : x;
    }

    // Both biases as one, where nothing comes between them.
    Value whole_bias() const {
        const Value own = c_.in(kBias);
        const Value recurrent = c_.in(kRecurrentBias);
        return own && recurrent ? widened(own) + recurrent : own ? own : recurrent;
    }

    Value initial(Input state) const {
        const Value zero = reshaped(c_.builder.reals({0}), {});
        return c_.in(state) ? widened(c_.in(state))
                            : broadcast(zero, {batch_, state == kCell ? cells_ : width_});
    }

    // `step` takes the input's share of the gates and the states, and gives the new states.
    Values run(const Value& bias, const Values& states, const Encoding& result,
               const std::function<Values(const Value&, const Values&)>& step) const {
        const std::int64_t steps = c_.in(kSequence).shape()[0];
        // That share does not depend on the states, so all steps take one product.
        Values sequences{product(as_factor(c_.in(kSequence)), c_.in(kWeights), bias)};
        if (const Value lengths = c_.in(kLengths)) {
            const Value times = c_.builder.integers(sequence(steps), lengths.type());
            sequences.push_back(apply("less", {along(times, 0, 3), along(lengths, 1, 3)}));
        }
        const bool backwards = c_.attributes().flag("reverse");
        for (Value& x : sequences) {
            x = backwards ? reversed(x, 0) : x;
        }
        Values results = scan(sequences, states, [&](const Values& now, const Values& before) {
            Pass pass{step(now[0], before)};
            pass.rows = {pass.carried[0]};
            if (now.size() > 1) {
                pass.rows = {select(now[1], pass.rows[0], pass.rows[0].scalar(0))};
                for (std::size_t i = 0; i < before.size(); ++i) {
                    pass.carried[i] = select(now[1], pass.carried[i], before[i]);
                }
            }
            return pass;
        });
        std::rotate(results.begin(), results.end() - 1, results.end());
        results[0] = backwards ? reversed(results[0], 0) : results[0];
        for (Value& x : results) {
            x = cast(x, result.type);
        }
        return results;
    }

private:
    const Call& c_;
    std::string gates_;
    std::int64_t batch_;
    std::int64_t cells_;
    std::int64_t width_;  // of the hidden state
};

Values rnn_layer(const Call& c, const Encoding& result) {
    const Layer layer(c, "c");
    const auto step = [&](const Value& share, const Values& state) {
        return Values{
            layer.activated("candidate", share + product(state[0], c.in(kRecurrentWeights)))};
    };
    return layer.run(layer.whole_bias(), {layer.initial(kHidden)}, result, step);
}

Values gru_layer(const Call& c, const Encoding& result) {
    const Layer layer(c, c.attributes().text("gates"));
    const Value weights = c.in(kRecurrentWeights);
    const Value bias = c.in(kRecurrentBias);
    const std::int64_t both = weights.shape()[0] / 3 * 2;
    const bool resets_first = c.attributes().flag("reset_first");
    const auto step = [&](const Value& share, const Values& state) {
        const Value own = resets_first ? product(state[0], sliced(weights, 0, 0, both),
                                                 bias ? sliced(bias, 0, 0, both) : bias)
                                       : product(state[0], weights, bias);
        const Value gates =
            layer.activated("gate", sliced(share, 1, 0, both) + sliced(own, 1, 0, both));
        const Value reset = layer.part(gates, 'r');
        const Value kept = resets_first ? product(reset * state[0], layer.part(weights, 'c', 0),
                                                  layer.part(bias, 'c', 0))
                                        : reset * layer.part(own, 'c');
        const Value candidate = layer.activated("candidate", layer.part(share, 'c') + kept);
        return Values{candidate + layer.part(gates, 'z') * (state[0] - candidate)};
    };
    return layer.run(c.in(kBias), {layer.initial(kHidden)}, result, step);
}

Values lstm_layer(const Call& c, const Encoding& result) {
    const Layer layer(c, c.attributes().text("gates"));
    const auto step = [&](const Value& share, const Values& state) {
        const Value sums = share + product(layer.as_factor(state[0]), c.in(kRecurrentWeights));
        // One function of all the sums takes fewer commands than one for each gate.
        const Value all = layer.activated("gate", sums);
        const auto gate = [&](char name, const Value& cell) {
            if (!c.in(kPeepholes)) {
                return layer.part(all, name);
            }
            const auto row = static_cast<std::int64_t>(std::string_view("iof").find(name));
            return layer.activated(
                "gate", layer.part(sums, name) + cell * sliced(c.in(kPeepholes), 0, row, 1));
        };
        const Value input = gate('i', state[1]);
        const Value forget =
            c.attributes().flag("coupled") ? input.scalar(1) - input : gate('f', state[1]);
        const Value cell =
            forget * state[1] + input * layer.activated("candidate", layer.part(sums, 'c'));
        const Value hidden = gate('o', cell) * layer.activated("output", cell);
        return Values{c.in(kProjection) ? product(hidden, c.in(kProjection)) : hidden, cell};
    };
    return layer.run(layer.whole_bias(), {layer.initial(kHidden), layer.initial(kCell)}, result,
                     step);
}

// The attributes of one of a layer's activations.
struct Role {
    std::string_view function;
    std::string_view alpha;
    std::string_view beta;
    std::string_view usual;
};

Specs layer_attributes(std::initializer_list<Role> roles, const Specs& own) {
    Specs specs{flag("reverse"), {"clip", Real, 0}};
    for (const Role& role : roles) {
        AttributeSpec function =
            choice(role.function,
                   {"logistic", "tanh", "relu", "affine", "elu", "hard_sigmoid", "leaky_relu",
                    "scaled_tanh", "softplus", "softsign", "thresholded_relu"});
        const auto usual = std::ranges::find(function.choices, role.usual);
        std::rotate(function.choices.begin(), usual, usual + 1);
        function.fallback = std::string(role.usual);
        specs.insert(specs.end(), {function, {role.alpha, Real, 0}, {role.beta, Real, 0}});
    }
    specs.insert(specs.end(), own.begin(), own.end());
    return specs;
}

}  // namespace

Operators composite_recurrent() {
    const Role gate{"gate", "gate_alpha", "gate_beta", "logistic"};
    const Role candidate{"candidate", "candidate_alpha", "candidate_beta", "tanh"};
    const Role output{"output", "output_alpha", "output_beta", "tanh"};
    return {
        composite("rnn_layer",
                  "Of (x [T, B, I], weights, recurrent weights, a bias for each?, lengths [B]?, "
                  "hidden state?). Gives the hidden state at each step, which is 0 past a row's "
                  "length, and after the last. `clip` bounds the sums. An activation's alpha and "
                  "beta are as in ONNX.",
                  {3, kHidden + 1}, layer_attributes({candidate}, {}), rnn_layer),
        composite("gru_layer",
                  "As `rnn_layer`, with the weights of the update (z), reset and candidate gates "
                  "in the order of `gates`. With `reset_first`, the reset comes before the "
                  "product.",
                  {3, kHidden + 1},
                  layer_attributes({gate, candidate},
                                   {choice("gates", {"rzc", "zrc"}), flag("reset_first")}),
                  gru_layer),
        composite(
            "lstm_layer",
            "As `rnn_layer`, and of (cell state?, peepholes [i, o, f]?, projection?). Also "
            "gives the last cell state. With `coupled`, it forgets what it lets in. With "
            "`quantize_inputs`, the sequence and each hidden state pass through "
            "`dynamic_quantize` before their products.",
            {3, kProjection + 1},
            layer_attributes({gate, candidate, output}, {choice("gates", {"ifco", "iofc"}),
                                                         flag("coupled"), flag("quantize_inputs")}),
            lstm_layer),
    };
}

}  // namespace npu::umd
