// SPDX-License-Identifier: MIT
// Rules that let one node do the work of two, or of none.
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <unordered_set>

#include "umd/compiler/growth.hpp"
#include "umd/compiler/passes/passes.hpp"
#include "umd/graph/elements.hpp"
#include "umd/graph/shapes.hpp"

namespace npu::umd {

namespace {

bool is_half(const Value& x) {
    return is_float(x.type()) && x.type() != DataType::Float32;
}

// Any constant but weights is better widened once, at compile time.
Value skip_widening(const Match& m) {
    for (std::size_t i = 0; m.node.op->has(kMixesFloats) && i < m.node.inputs.size(); ++i) {
        const Value wide = m.in(i);
        const Node* cast = wide ? wide.source("cast") : nullptr;
        if (cast != nullptr && wide.type() == DataType::Float32 &&
            is_half(Call{m.builder, *cast}.in()) &&
            (!wide.is_fixed() || (i == 1 && m.node.op->has(kWeighted)))) {
            Values inputs = m.builder.inputs_of(m.node);
            inputs[i] = Call{m.builder, *cast}.in();
            return m.fused(m.node, inputs, m.attributes());
        }
    }
    return {};
}

Value absorb_rounding(const Match& m) {
    const Node* source = m.node.kind == "cast" ? m.sole_source(m.in()) : nullptr;
    if (source == nullptr || !source->op->has(kMixesFloats) || m.in().type() != DataType::Float32 ||
        !is_half(m.out())) {
        return {};
    }
    return m.fused(*source, m.builder.inputs_of(*source), source->attributes);
}

Value absorb_clamp(const Match& m) {
    const Node* source = m.node.kind == "clamp" ? m.sole_source(m.in()) : nullptr;
    if (source == nullptr || source->op->kernel != nullptr || !source->op->has_attribute("min")) {
        return {};
    }
    Attributes attributes = source->attributes;
    const double low =
        std::max(attributes.real("min", -HUGE_VAL), m.attributes().real("min", -HUGE_VAL));
    const double high =
        std::min(attributes.real("max", HUGE_VAL), m.attributes().real("max", HUGE_VAL));
    // A plain integer wraps before a clamp of its own, and would saturate in a folded one.
    const bool wraps = !is_float(m.in().type()) && !m.in().quantization().present();
    if (m.in().tensor().encoding() != m.out().tensor().encoding() || wraps || low > high) {
        return {};
    }
    attributes.set("min", low);
    attributes.set("max", high);
    return m.fused(*source, m.builder.inputs_of(*source), attributes);
}

Value absorb_border(const Match& m) {
    const Node* pad = m.node.op->has(kPadsWithZeros) ? m.in().source("pad") : nullptr;
    if (pad == nullptr || Call{m.builder, *pad}.in(1)) {
        return {};
    }
    Values inputs = m.builder.inputs_of(m.node);
    inputs[0] = Call{m.builder, *pad}.in();
    const Integers border = pad->attributes.integers("padding");
    if (border[0] + border[1] + border[6] + border[7] != 0 ||
        inputs[0].quantization() != m.in().quantization()) {
        return {};
    }
    Attributes attributes = m.attributes();
    Integers padding = attributes.integers("padding");
    std::ranges::transform(padding, std::span(border).subspan(2), padding.begin(), std::plus());
    attributes.set("padding", padding);
    return m.fused(m.node, inputs, attributes);
}

Value become_constant(const Match& m) {
    if (!m.out().is_fixed() || m.out().tensor().role != TensorRole::Intermediate) {
        return {};
    }
    std::int64_t operands = 0;
    for (const Value& x : m.builder.inputs_of(m.node)) {
        operands += x && x.tensor().is_constant() ? x.count() : 0;
    }
    if (outgrows_its_operands(m.out().count(), operands) || !m.out().is_known()) {
        return {};
    }
    Tensor constant = m.out().tensor();
    constant.role = TensorRole::Constant;
    return m.builder.add_tensor(std::move(constant));
}

bool is_fp32_constant(const Value& x) {
    return x.tensor().is_constant() && x.type() == DataType::Float32;
}

// The constant's value for each of the output's channels, if it varies along no other axis.
std::vector<float> per_channel(const Value& constant, const Shape& output) {
    const std::int64_t count = constant.count();
    if (!is_fp32_constant(constant) ||
        (count != 1 && (count != output.back() || constant.shape().back() != count))) {
        return {};
    }
    std::vector<float> values = constant.reals();
    values.resize(output.back(), values[0]);
    const bool finite = std::ranges::all_of(values, [](float v) { return std::isfinite(v); });
    return finite ? values : std::vector<float>();
}

// Bounds that stop nothing but an overflow move to the end of the folded layer.
bool has_open_weights(const Call& layer) {
    return layer.node.op->has(kWeighted) && layer.node.op->inputs.most == 3 &&
           layer.attributes().real("min", -HUGE_VAL) <= -FLT_MAX &&
           layer.attributes().real("max", HUGE_VAL) >= FLT_MAX && layer.in(1).is_fixed() &&
           layer.in(1).type() == DataType::Float32 &&
           (!layer.in(2) || is_fp32_constant(layer.in(2)));
}

Value absorb_affine(const Match& m) {
    const bool scales = m.node.kind == "mul";
    const bool subtracts = m.node.kind == "sub";
    if (!scales && !subtracts && m.node.kind != "add") {
        return {};
    }
    const std::size_t side = !subtracts && m.in(0).tensor().is_constant() ? 1 : 0;
    const Value x = m.in(side);
    if (m.sole_source(x) == nullptr || x.type() != DataType::Float32 || x.count() == 0 ||
        m.out().type() != DataType::Float32 || m.out().shape() != x.shape()) {
        return {};
    }
    const Call layer{m.builder, *x.source()};
    const std::vector<float> operand =
        has_open_weights(layer) ? per_channel(m.in(1 - side), x.shape()) : std::vector<float>();
    if (operand.empty()) {
        return {};
    }

    // Others may share the layer's constants, so it gets new ones.
    const std::size_t channels = operand.size();
    std::vector<float> bias = layer.in(2) ? layer.in(2).reals() : std::vector<float>(channels);
    for (std::size_t c = 0; c < channels; ++c) {
        bias[c] = scales ? bias[c] * operand[c] : bias[c] + (subtracts ? -operand[c] : operand[c]);
    }
    Value weights = layer.in(1);
    if (scales) {
        std::vector<float> values = weights.reals();
        const std::size_t run =
            layer.node.op->has(kWeightsChannelsLast) ? 1 : values.size() / channels;
        for (std::size_t i = 0; i < values.size(); ++i) {
            values[i] *= operand[i / run % channels];
        }
        weights =
            m.builder.constant(weights.type(), weights.shape(), pack_reals(weights.type(), values));
    }
    Attributes attributes = layer.attributes();
    for (const char* bound : {"min", "max"}) {
        if (m.attributes().has(bound)) {
            attributes.set(bound, m.attributes().real(bound));
        }
    }
    return m.fused(layer.node, {layer.in(), weights, m.builder.reals(bias)}, attributes);
}

}  // namespace

void narrow_weights(Rewriter& rewriter) {
    rewriter.run({{"skip a widening", skip_widening}});
}

void fold_constants(Rewriter& rewriter) {
    rewriter.run({{"become a constant", become_constant}});
}

// Packing reads weights in any order, so it can take them from the model's own bytes.
void fold_constants_but_weights(Rewriter& rewriter) {
    constexpr std::int64_t kFewElements = 4096;
    std::unordered_set<TensorId> kept;
    rewriter.run({{"find transposed weights", [&](const Match& m) {
                       if (m.node.op->has(kWeighted) && m.in(1).count() > kFewElements &&
                           m.in(1).source("transpose") != nullptr &&
                           (m.node.op->has(kMatrix) || m.in(1).shape().back() > 1)) {
                           kept.insert(m.in(1).id());
                       }
                       return Value();
                   }}});
    rewriter.run({{"become a constant", [&](const Match& m) {
                       return kept.contains(m.out().id()) ? Value() : become_constant(m);
                   }}});
}

void fold_padding(Rewriter& rewriter) {
    rewriter.run({{"absorb a border", absorb_border}});
}

void fold_batch_norm(Rewriter& rewriter) {
    rewriter.run({{"absorb a product or a sum", absorb_affine}});
}

void fold_activations(Rewriter& rewriter) {
    rewriter.run({{"absorb a rounding", absorb_rounding}, {"absorb a clamp", absorb_clamp}});
}

}  // namespace npu::umd
