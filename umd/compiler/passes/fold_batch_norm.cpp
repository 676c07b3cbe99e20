// SPDX-License-Identifier: MIT
#include <cfloat>
#include <cmath>
#include <optional>

#include "umd/compiler/passes/dataflow.hpp"
#include "umd/compiler/passes/passes.hpp"
#include "umd/graph/elements.hpp"
#include "umd/graph/node_view.hpp"

namespace npu::umd {
namespace {

bool is_fp32_constant(const Tensor& tensor) {
    return tensor.is_constant() && tensor.type == DataType::Float32;
}

// The constant's value for each of the output's channels, if it varies along no other axis.
std::optional<std::vector<float>> per_channel(const Tensor& constant, const Shape& output) {
    const std::int64_t count = element_count(constant.shape);
    if (!is_fp32_constant(constant) || constant.shape.size() > output.size() ||
        (count != 1 && (count != output.back() || constant.shape.back() != count))) {
        return {};
    }
    std::vector<float> values = real_values(constant);
    if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
        return {};
    }
    values.resize(output.back(), values.empty() ? 0 : values[0]);
    return values;
}

// Bounds that stop nothing but an overflow move to the end of the folded layer.
bool accepts_folding(const NodeView& layer) {
    return has_weights(layer.node) && layer.attributes().real("min", -HUGE_VAL) <= -FLT_MAX &&
           layer.attributes().real("max", HUGE_VAL) >= FLT_MAX &&
           is_fp32_constant(layer.input(1)) && layer.output().type == DataType::Float32 &&
           layer.output().byte_size() > 0 &&
           (!layer.has_input(2) || is_fp32_constant(layer.input(2)));
}

// Others may share the layer's constants, so it gets new ones.
TensorId add_constant(Graph& graph, std::string name, Shape shape,
                      const std::vector<float>& values) {
    return graph.add_tensor(
        {{std::move(name), TensorRole::Constant, DataType::Float32, std::move(shape)},
         pack_reals(DataType::Float32, values)});
}

void fold(Graph& graph, Node& layer, std::string_view kind, const std::vector<float>& operand) {
    const NodeView view{graph, layer};
    const std::size_t channels = operand.size();
    std::vector<float> bias =
        view.has_input(2) ? real_values(view.input(2)) : std::vector<float>(channels);
    for (std::size_t c = 0; c < channels; ++c) {
        bias[c] = kind == "mul"   ? bias[c] * operand[c]
                  : kind == "add" ? bias[c] + operand[c]
                                  : bias[c] - operand[c];
    }
    if (kind == "mul") {
        std::vector<float> weights = real_values(view.input(1));
        const std::size_t run = layer.kind == "depthwise_conv_2d" ? 1 : weights.size() / channels;
        for (std::size_t i = 0; i < weights.size(); ++i) {
            weights[i] *= operand[i / run % channels];
        }
        layer.inputs[1] = add_constant(graph, view.input(1).name, view.input(1).shape, weights);
    }
    layer.inputs.resize(3);
    layer.inputs[2] = add_constant(graph, layer.name + " bias", {std::ssize(bias)}, bias);
}

}  // namespace

void fold_batch_norm(Graph& graph) {
    Dataflow flow(graph);
    for (Node& node : graph.nodes) {
        if (!is_one_of(node, {"mul", "add", "sub"}) || graph.tensors.size() + 2 > kMaxTensors) {
            continue;
        }
        const std::size_t side = node.kind != "sub" && graph.tensor(node.inputs[0]).is_constant();
        Node* layer = flow.sole_source(node.inputs[side]);
        const Tensor& output = graph.tensor(node.outputs[0]);
        if (!layer || !accepts_folding({graph, *layer}) || output.role == TensorRole::State ||
            output.type != DataType::Float32 ||
            output.shape != graph.tensor(node.inputs[side]).shape) {
            continue;
        }
        if (const auto operand = per_channel(graph.tensor(node.inputs[1 - side]), output.shape)) {
            fold(graph, *layer, node.kind, *operand);
            for (const char* bound : {"min", "max"}) {
                if (node.attributes.has(bound)) {
                    layer->attributes.set(bound, node.attributes.real(bound));
                }
            }
            flow.absorb(*layer, node);
        }
    }
}

}  // namespace npu::umd
