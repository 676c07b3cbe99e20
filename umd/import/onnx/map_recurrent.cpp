// SPDX-License-Identifier: MIT
// RNN, GRU and LSTM.
#include <algorithm>
#include <sstream>

#include "umd/graph/shapes.hpp"
#include "umd/import/arrays.hpp"
#include "umd/import/onnx/indices.hpp"

namespace npu::umd::onnx {
namespace {

enum Input {
    kSequence,
    kWeights,
    kRecurrentWeights,
    kBiases,
    kLengths,
    kHidden,
    kCell,
    kPeepholes
};

using Roles = std::vector<std::string_view>;

struct Activation {
    std::string_view word;  // ONNX's, in lower case
    std::string_view name;  // the graph's
    // Those that it takes, with their defaults.
    std::optional<float> alpha = {};
    std::optional<float> beta = {};
};

constexpr float kNoDefault = NAN;
constexpr Activation kActivations[] = {
    {"affine", "affine", kNoDefault, kNoDefault},
    {"elu", "elu", 1},
    {"hardsigmoid", "hard_sigmoid", 0.2F, 0.5F},
    {"leakyrelu", "leaky_relu", 0.01F},
    {"relu", "relu"},
    {"scaledtanh", "scaled_tanh", kNoDefault, kNoDefault},
    {"sigmoid", "logistic"},
    {"softplus", "softplus"},
    {"softsign", "softsign"},
    {"tanh", "tanh"},
    {"thresholdedrelu", "thresholded_relu", 1},
};

// Each activation that takes the parameter gets the next number of its list. For an RNN, ONNX
// Runtime goes by the direction instead and has other defaults, so there the two ways must agree.
void share_out(const Mapping& m, std::string_view name, std::optional<float> Activation::*parameter,
               std::vector<Activation>& activations) {
    const auto given = m.attribute<std::vector<float>>(name, std::vector<float>());
    std::size_t next = 0;
    for (std::size_t i = 0; i < activations.size(); ++i) {
        if (std::optional<float>& value = activations[i].*parameter) {
            const bool is_given = next < given.size();
            refuse_if(m.op.kind == "RNN" ? !is_given || next != i : !is_given && std::isnan(*value),
                      fmt::format("an activation that has no {} of its own", name));
            value = is_given ? given[next++] : *value;
        }
    }
}

// Those that the operator lists, or none for its defaults.
std::vector<Activation> activations_of(const Mapping& m) {
    std::vector<Activation> activations;
    std::istringstream words(m.text("activations", ""));
    for (std::string word; words >> word;) {
        std::ranges::transform(word, word.begin(), [](unsigned char c) { return std::tolower(c); });
        const Activation* found = std::ranges::find(kActivations, word, &Activation::word);
        refuse_if(found == std::end(kActivations), "the activation " + word);
        activations.push_back(*found);
    }
    share_out(m, "activation_alpha", &Activation::alpha, activations);
    share_out(m, "activation_beta", &Activation::beta, activations);
    return activations;
}

Value layer(Mapping& m, std::string_view kind, Attributes attributes, const Roles& roles) {
    const std::string direction = m.text("direction", "forward");
    expect(is_among(direction, "forward reverse bidirectional"),
           "it has the unknown direction '{}'", direction);
    const std::int64_t directions = direction == "bidirectional" ? 2 : 1;
    const std::vector<Activation> functions = activations_of(m);
    expect(functions.empty() || functions.size() >= directions * roles.size(),
           "it has too few activations");
    expect(m.in().rank() == 3, "its input has the shape {}", m.shape());
    attributes.set("clip", m.real("clip", 0));

    const auto by_time = [&](const Value& x) {
        return x && m.flag("layout") ? swapped(x, 0, 1) : x;
    };
    const Value x = by_time(m.in());
    const Value lengths =
        m.has_input(kLengths) ? checked_lengths(m.in(kLengths), x.shape()[0]) : Value();
    std::vector<Values> outputs;
    for (std::int64_t d = 0; d < directions; ++d) {
        const auto own = [&](Input index, std::size_t rank) {
            const Value both = index == kHidden || index == kCell ? by_time(m.optional_in(index))
                                                                  : m.optional_in(index);
            expect(!both || (both.rank() == rank && both.shape()[0] == directions),
                   "its input {} has a wrong shape", int{index});
            return both ? reshaped(sliced(both, 0, d, 1), dimensions(both.shape(), 1, rank)) : both;
        };
        const Value biases = own(kBiases, 2);
        const auto half = [&](std::int64_t i) {
            return biases ? sliced(biases, 0, i * biases.count() / 2, biases.count() / 2) : biases;
        };
        expect(m.has_input(kWeights) && m.has_input(kRecurrentWeights), "its weights are missing");
        Values inputs{x,       own(kWeights, 3), own(kRecurrentWeights, 3), half(0), half(1),
                      lengths, own(kHidden, 3)};
        if (kind == "lstm_layer") {
            const Value peepholes = own(kPeepholes, 2);
            inputs.insert(inputs.end(), {own(kCell, 3),
                                         peepholes ? reshaped(peepholes, {3, peepholes.count() / 3})
                                                   : peepholes});
        }
        for (std::size_t i = 0; i < roles.size() && !functions.empty(); ++i) {
            const Activation& function = functions[d * roles.size() + i];
            attributes.set(roles[i], std::string(function.name));
            attributes.set(fmt::format("{}_alpha", roles[i]), function.alpha.value_or(0));
            attributes.set(fmt::format("{}_beta", roles[i]), function.beta.value_or(0));
        }
        attributes.set("reverse", d == 1 || direction == "reverse");

        const Values results = m.builder.add(kind, inputs, attributes);
        outputs.resize(results.size());
        for (std::size_t i = 0; i < results.size(); ++i) {
            Value y = results[i];
            // ONNX Runtime ends an empty sequence with zeros.
            if (i > 0 && lengths) {
                y = select(along(cast(lengths, DataType::Bool), 0, 2), y, y.scalar(0));
            }
            outputs[i].push_back(reshaped(y, unsqueezed(y.shape(), {-3})));
        }
    }

    const Value sequence = joined(outputs[0], 1);
    for (std::size_t i = 1; i < outputs.size(); ++i) {
        m.further_outputs.push_back(by_time(joined(outputs[i], 0)));
    }
    return m.flag("layout") ? transposed(sequence, {2, 0, 1, 3}) : sequence;
}

Value gru(Mapping& m) {
    return layer(m, "gru_layer",
                 {{"gates", "zrc"}, {"reset_first", !m.flag("linear_before_reset")}},
                 {"gate", "candidate"});
}

Value lstm(Mapping& m) {
    return layer(m, "lstm_layer",
                 {{"gates", "iofc"},
                  {"coupled", m.flag("input_forget")},
                  {"quantize_inputs", m.flag("quantize_inputs")}},
                 {"gate", "candidate", "output"});
}

Value rnn(Mapping& m) {
    return layer(m, "rnn_layer", {}, {"candidate"});
}

}  // namespace

Mappers recurrent_mappers() {
    return {
        {"GRU", gru,
         "activation_alpha activation_beta activations clip direction hidden_size layout "
         "linear_before_reset"},
        {"LSTM", lstm,
         "activation_alpha activation_beta activations clip direction hidden_size input_forget "
         "layout"},
        {"RNN", rnn,
         "activation_alpha activation_beta activations clip direction hidden_size layout"},
    };
}

}  // namespace npu::umd::onnx
