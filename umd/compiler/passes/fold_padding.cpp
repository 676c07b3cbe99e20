// SPDX-License-Identifier: MIT
#include "umd/compiler/passes/dataflow.hpp"
#include "umd/compiler/passes/passes.hpp"
#include "umd/graph/shapes.hpp"

namespace npu::umd {

void fold_padding(Graph& graph) {
    const Dataflow flow(graph);
    for (Node& conv : graph.nodes) {
        const bool slides = is_one_of(conv, {"conv_2d", "depthwise_conv_2d"});
        const Node* pad = slides ? flow.writer(conv.inputs[0]) : nullptr;
        if (!pad || pad->kind != "pad" || NodeView{graph, *pad}.has_input(1)) {
            continue;
        }
        const Tensor& inner = graph.tensor(pad->inputs[0]);
        const Integers border = pad->attributes.integers("padding", Integers(8, 0));
        Integers padding = conv.attributes.integers("padding", Integers(4, 0));
        for (std::size_t i = 0; i < padding.size(); ++i) {
            padding[i] += border[2 + i];
        }
        if (border[0] + border[1] + border[6] + border[7] == 0 && element_count(inner.shape) > 0 &&
            inner.quantization == graph.tensor(conv.inputs[0]).quantization &&
            std::ranges::max(padding) <= kMaxWindowField) {
            conv.inputs[0] = pad->inputs[0];
            conv.attributes.set("padding", padding);
        }
    }
}

}  // namespace npu::umd
