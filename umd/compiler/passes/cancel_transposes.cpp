// SPDX-License-Identifier: MIT
#include <numeric>

#include "umd/compiler/passes/dataflow.hpp"
#include "umd/compiler/passes/passes.hpp"
#include "umd/graph/shapes.hpp"

namespace npu::umd {
namespace {

// Whether the node works on each element alone, whatever its place.
bool ignores_layout(const Graph& graph, const Node& node) {
    return is_one_of(node, {"abs", "cast", "clamp", "dequantize", "elu", "exp", "gelu",
                            "hard_swish", "leaky_relu", "log", "logistic", "neg", "quantize",
                            "rsqrt", "sqrt", "tanh"}) &&
           !graph.tensor(node.inputs[0]).quantization.per_channel() &&
           !graph.tensor(node.outputs[0]).quantization.per_channel();
}

}  // namespace

void cancel_transposes(Graph& graph) {
    const Dataflow flow(graph);
    for (Node& second : graph.nodes) {
        if (second.kind != "transpose") {
            continue;
        }
        std::vector<Node*> chain{&second};
        for (Node* source = flow.sole_source(second.inputs[0]);
             source && ignores_layout(graph, *source);
             source = flow.sole_source(source->inputs[0])) {
            chain.push_back(source);
        }
        const Node* first = flow.sole_source(chain.back()->inputs[0]);
        if (!first || first->kind != "transpose" ||
            graph.tensor(first->inputs[0]).quantization !=
                graph.tensor(first->outputs[0]).quantization) {
            continue;
        }
        // The chain now works on the first transpose's input, and the second does the work of both.
        const Shape shape = graph.tensor(first->inputs[0]).shape;
        chain.back()->inputs[0] = first->inputs[0];
        for (const Node* node : std::span(chain).subspan(1)) {
            graph.tensor(node->outputs[0]).shape = shape;
        }
        Integers identity(shape.size());
        std::iota(identity.begin(), identity.end(), 0);
        const Integers both =
            permuted(permuted(identity, first->attributes.integers("permutation")),
                     second.attributes.integers("permutation"));
        if (both == identity) {
            second.kind = "reshape";
            second.attributes = {{"shape", shape}};
        } else {
            second.attributes.set("permutation", both);
        }
    }
}

}  // namespace npu::umd
