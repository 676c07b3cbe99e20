// SPDX-License-Identifier: MIT
#include <utility>

#include "umd/compiler/passes/lossy.hpp"
#include "umd/graph/operator.hpp"
#include "umd/graph/support.hpp"

namespace npu::umd {
namespace {

bool is_fp32(const Graph& graph, TensorId id) {
    return id != kNoTensor && graph.tensor(id).type == DataType::Float32;
}

TensorId add_half_of(Graph& graph, TensorId id) {
    const Tensor& full = graph.tensor(id);
    return graph.add_tensor({{full.name, TensorRole::Intermediate, DataType::Float16, full.shape}});
}

Node cast(const Graph& graph, TensorId from, TensorId to) {
    return {"cast", "cast " + graph.tensor(from).name, {from}, {to}};
}

// A kernel's C function has its types.
std::vector<bool> used_by_kernels(const Graph& graph) {
    std::vector<bool> used(graph.tensors.size());
    for (const Node& node : graph.nodes) {
        for (const auto* ids : {&node.inputs, &node.outputs}) {
            for (const TensorId id : node.op->kernel != nullptr ? *ids : std::vector<TensorId>()) {
                used[id] = true;
            }
        }
    }
    return used;
}

}  // namespace

void halve_intermediates(Graph& graph) {
    const std::vector<bool> is_fixed = used_by_kernels(graph);
    for (std::size_t id = 0; id < graph.tensors.size(); ++id) {
        Tensor& tensor = graph.tensors[id];
        const bool is_private =
            tensor.role == TensorRole::Intermediate || tensor.role == TensorRole::Variable;
        if (is_private && tensor.type == DataType::Float32 && !is_fixed[id]) {
            tensor.type = DataType::Float16;
        }
    }
    // Arithmetic mixes float types freely. Operators that only move elements need casts where they
    // meet a tensor that stays fp32.
    Nodes nodes = std::exchange(graph.nodes, {});
    for (Node& node : nodes) {
        std::vector<Node> after;
        if (check_support(graph, node).placement == Placement::Unsupported) {
            for (TensorId& id : node.inputs) {
                if (is_fp32(graph, id)) {
                    const TensorId full = std::exchange(id, add_half_of(graph, id));
                    graph.add_node(cast(graph, full, id));
                }
            }
            for (TensorId& id : node.outputs) {
                if (is_fp32(graph, id)) {
                    const TensorId full = std::exchange(id, add_half_of(graph, id));
                    after.push_back(cast(graph, id, full));
                }
            }
        }
        graph.add_node(std::move(node));
        for (Node& extra : after) {
            graph.add_node(std::move(extra));
        }
    }
}

void halve_outputs(Graph& graph, const std::set<TensorId>& spared) {
    for (TensorId& id : graph.outputs) {
        if (is_fp32(graph, id) && !spared.contains(id)) {
            const TensorId full = std::exchange(id, add_half_of(graph, id));
            std::swap(graph.tensor(id).role, graph.tensor(full).role);
            std::swap(graph.tensor(id).strides, graph.tensor(full).strides);
            std::swap(graph.tensor(id).counted_by, graph.tensor(full).counted_by);
            std::swap(graph.tensor(id).counted_axis, graph.tensor(full).counted_axis);
            graph.add_node(cast(graph, full, id));
        }
    }
}

}  // namespace npu::umd
