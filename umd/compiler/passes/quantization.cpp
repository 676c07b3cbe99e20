// SPDX-License-Identifier: MIT
// ONNX and PyTorch state each quantized layer in floats, between a dequantize and a quantize. At
// the quantize, this builds the layer again on the integers, if that is sure to be within one step.
// Otherwise the floats stay, which is slower but just as right.
#include <algorithm>
#include <cmath>

#include "umd/common/error.hpp"
#include "umd/compiler/passes/passes.hpp"
#include "umd/graph/block_weights.hpp"
#include "umd/graph/shapes.hpp"

namespace npu::umd {

namespace {

// More nodes than a front end puts between a layer's ends. It bounds the recursion.
constexpr int kMaxDepth = 12;

void need(bool condition) {
    refuse_if(!condition, "a layer that has no integer form");
}

Call source_of(const Value& real, int depth) {
    need(real.source() != nullptr && depth < kMaxDepth);
    return {real.builder(), *real.source()};
}

Value again(const Node& node, const Values& inputs, const std::optional<Encoding>& result) {
    inputs[0].builder().set_name(node.name);
    return apply(node.kind, inputs, node.attributes, result);
}

// Whether it commutes with quantizing. A second float would be a value of its own to put in.
bool only_moves(const Call& c) {
    return c.node.op->has(kMoves) && !(c.in(1) && is_float(c.in(1).type()));
}

// The 8-bit tensor whose real values are exactly `real`.
Value stored(const Value& real, int depth = 0) {
    const Call c = source_of(real, depth);
    if (c.node.kind == "dequantize") {
        need(size_of(c.in().type()) == 1);
        return c.in();
    }
    need(only_moves(c));
    Values inputs = c.builder.inputs_of(c.node);
    inputs[0] = stored(inputs[0], depth + 1);
    return again(c.node, inputs, {});
}

// How many steps from its zero point an element can be.
double reach_of(const Value& x) {
    const IntegerRange range = range_of(x.type());
    const auto [least, most] = std::ranges::minmax(x.quantization().zero_points);
    return static_cast<double>(std::max(range.max - least, most - range.min));
}

// A float would round an int32 bias.
std::vector<double> bias_values(const Value& real) {
    const Node* source = real.source("dequantize");
    if (source == nullptr) {
        const std::vector<float> values = real.reals();
        return {values.begin(), values.end()};
    }
    const Value bias = Call{real.builder(), *source}.in();
    const Quantization& q = bias.quantization();
    need(!q.per_channel() || std::ssize(q.scales) == bias.count());
    std::vector<double> values;
    for (const std::int64_t steps : bias.integers()) {
        const std::size_t channel = q.per_channel() ? values.size() : 0;
        values.push_back(static_cast<double>(steps - q.zero_points[channel]) * q.scale(channel));
    }
    return values;
}

// For each output channel, how many steps from the zero point its weights are in all.
std::vector<double> total_reach(const Call& c, const Value& weights, std::int64_t channels) {
    const std::int64_t run = c.node.op->has(kWeightsChannelsLast) ? 1 : weights.count() / channels;
    std::vector<double> totals(channels);
    std::int64_t index = 0;
    for (const std::int64_t weight : weights.integers()) {
        totals[index++ / run % channels] +=
            static_cast<double>(std::abs(weight - weights.quantization().zero_point()));
    }
    return totals;
}

// The device sums in int32, in steps of the input's scale times the weights'.
Values product_operands(const Call& c, std::int64_t channels, double step) {
    const Value x = stored(c.in(0));
    const Value weights = stored(c.in(1));
    const std::int64_t terms =
        c.node.op->has(kMatrix) ? x.shape().back() : weights.count() / channels;
    const double room = 0x1p31 - reach_of(x) * reach_of(weights) * static_cast<double>(terms);
    const double scale = x.quantization().scale();
    const std::vector<float>& scales = weights.quantization().scales;
    need(room > 0 && (scales.size() == 1 || std::ssize(scales) == channels));
    // Coarser sums could overflow when they are scaled, and a bias would round too far.
    need(scale * std::ranges::max(scales) <= step / 2);
    if (!c.in(2)) {
        return {x, weights};
    }
    Integers bias;
    std::vector<double> totals;
    for (const double real : bias_values(c.in(2))) {
        const double unit = scale * weights.quantization().scale(bias.size());
        double steps = std::round(real / unit);
        // Quantizers give a dead channel the scale at which its bias just fits an int32. Such a
        // bias can make way for the sums without a change that shows.
        if (!(std::abs(steps) < room)) {
            totals = totals.empty() ? total_reach(c, weights, channels) : totals;
            const double most = INT32_MAX - reach_of(x) * totals[bias.size()];
            need((std::abs(steps) - most) * unit <= step / 8);
            steps = std::clamp(steps, -most, most);
        }
        bias.push_back(static_cast<std::int64_t>(steps));
    }
    return {x, weights, c.builder.integers(bias, DataType::Int32)};
}

// The fixed-point forms keep within a step while an input's step is not far above the output's.
Values function_operands(Values inputs, double step) {
    constexpr double kMaxRatio = 1024;
    double product = 1;
    for (Value& x : inputs) {
        x = stored(x);
        product *= x.quantization().scale();
        need(x.quantization().scale() < kMaxRatio * step);
    }
    need(product < kMaxRatio * step);
    return inputs;
}

// A pool cannot change the scale. A mean can, and a pool of the whole picture is one.
Value pooled(const Call& c, const Encoding& target) {
    const Value x = function_operands({c.in()}, target.quantization.scale())[0];
    if (x.quantization() == target.quantization) {
        return again(c.node, {x}, target);
    }
    need(c.attributes().integers("window") == dimensions(x.shape(), 1, 3) &&
         c.attributes().integers("padding") == Integers(4) && !c.attributes().has("min") &&
         !c.attributes().has("max"));
    c.builder.set_name(c.node.name);
    return apply("mean", {x}, {{"axes", Integers{1, 2}}, {"keep_dims", 1}}, target);
}

// `real` in the target's steps, computed from quantized tensors alone.
Value quantized(const Value& real, const Encoding& target, int depth, bool in_join) {
    const Call c = source_of(real, depth);
    const Operator& op = *c.node.op;
    const double step = target.quantization.scale();
    Values inputs = c.builder.inputs_of(c.node);
    if (c.node.kind == "dequantize") {
        // A clamp without bounds only rescales, and a later one can move into it.
        const char* rescale = c.in().type() == target.type ? "clamp" : "quantize";
        return c.in().tensor().encoding() == target
                   ? c.in()
                   : apply(rescale, function_operands({real}, step), {}, target);
    }
    if (op.has(kAverages)) {
        // The device adds up 8-bit values in int32.
        const Integers window = c.attributes().integers("window", {c.in().count() / real.count()});
        need(element_count(window) < 1 << 23);
    }

    if (only_moves(c) || c.node.kind == "clamp") {
        inputs[0] = quantized(inputs[0], target, depth + 1, in_join);
    } else if (op.has(kJoins) && !in_join) {
        for (Value& part : inputs) {
            part = quantized(part, target, depth + 1, true);
        }
    } else if (op.has(kWeighted)) {
        inputs = product_operands(c, real.shape().back(), step);
    } else if (op.has(kRescales)) {
        need(std::abs(c.attributes().real("alpha", 0)) <= 1);
        inputs = function_operands(inputs, step);
    } else {
        need(op.has(kAverages));
        return pooled(c, target);
    }
    return again(c.node, inputs, target);
}

Value compute_on_integers(const Match& m) {
    if (m.node.kind != "quantize" || !m.attributes().flag("approximate") ||
        size_of(m.out().type()) != 1 || m.out().quantization().per_channel() ||
        m.out().count() == 0) {
        return {};
    }
    return quantized(m.in(), m.out().tensor().encoding(), 0, false);
}

// Weights in blocks need not exist as floats for a product, nor for a choice of their rows.
Value keep_blocks(const Match& m) {
    const bool multiplies = m.node.kind == "fully_connected" && is_float(m.in().type());
    if (!multiplies && m.node.kind != "gather") {
        return {};
    }
    const Node* source = m.in(multiplies ? 1 : 0).source("dequantize_blocks");
    if (source == nullptr) {
        return {};
    }
    const BlockWeights weights = block_weights_of(m.builder, *source);
    if (!multiplies) {
        need(m.attributes().integer("batch_dims") == 0);
        return block_rows(weights, m.in(1), m.attributes().integer("axis"), m.out().type());
    }
    need(!m.attributes().has("min") && !m.attributes().has("max") && weights.codes.is_known() &&
         weights.scales.is_known() && (!weights.zero_points || weights.zero_points.is_known()));
    return block_product(m.in(), weights, m.in(2), m.out().type());
}

}  // namespace

void fold_quantization(Rewriter& rewriter) {
    rewriter.run(
        {{"compute on integers", compute_on_integers}, {"keep weights in blocks", keep_blocks}});
}

}  // namespace npu::umd
