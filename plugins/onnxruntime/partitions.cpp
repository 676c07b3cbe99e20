// SPDX-License-Identifier: MIT
#include "plugins/onnxruntime/partitions.hpp"

#include <algorithm>

#include "plugins/kit/partitioner.hpp"

namespace npu::ort {
namespace {

// The library's words for it.
constexpr std::string_view kCountedInput = "an input whose size depends on the data";

kit::Node dependencies_of(const SourceGraph& graph, const SourceNode& node, bool is_refused) {
    using enum kit::Affinity;
    // A layer runs on integers only if its DequantizeLinear nodes are with it, on either side.
    kit::Node result{.affinity = is_refused                        ? Cpu
                                 : node.type == "DequantizeLinear" ? Follower
                                                                   : Device,
                     .reads_input = false};
    for (const std::uint32_t id : node.reads) {
        if (id == NPU_NO_TENSOR) {
            continue;
        }
        result.reads_input |= graph.values[id].is_input();
        if (const std::optional<std::size_t> writer = graph.values[id].writer) {
            result.sources.push_back(*writer);
        }
    }
    result.gives_output = std::ranges::any_of(node.op.outputs, [&](std::uint32_t id) {
        return id != NPU_NO_TENSOR && graph.values[id].is_output;
    });
    return result;
}

}  // namespace

bool is_control_body(const SourceGraph& graph) {
    return graph.parent_type == "If" || graph.parent_type == "Loop" || graph.parent_type == "Scan";
}

// The whole graph is checked at once, because only the library can follow shapes through the
// operators that compute them.
std::vector<std::string> refusals_of(const SourceGraph& graph) {
    std::vector<std::string> reasons;
    try {
        for (const Placement& node : graph.source().placement()) {
            reasons.push_back(node.location == NPU_LOCATION_UNSUPPORTED ? node.reason : "");
        }
    } catch (const Error& error) {
        // A model beyond the library's limits as a whole is the CPU's, like any node that is.
        reasons.assign(graph.nodes.size(), error.what());
    }
    // ONNX Runtime cannot expand a function whose subgraph has a partition in it.
    if (!graph.parent_type.empty() && !is_control_body(graph)) {
        reasons.assign(reasons.size(), "it is inside a " + graph.parent_type);
    }
    for (std::size_t i = 0; i < reasons.size(); ++i) {
        if (graph.nodes[i].is_taken()) {
            reasons[i] = "it is taken";
        }
    }
    return reasons;
}

std::vector<Partition> partitions(const SourceGraph& graph, std::vector<std::string>& refusals,
                                  const std::function<bool(const SourceNode&)>& is_custom) {
    std::vector<kit::Node> nodes;
    nodes.reserve(graph.nodes.size());
    for (const SourceNode& node : graph.nodes) {
        std::string& refusal = refusals[nodes.size()];
        const bool waits = is_custom(node) && refusal.find(kCountedInput) != std::string::npos;
        if (waits) {
            refusal.clear();
        }
        nodes.push_back(dependencies_of(graph, node, !refusal.empty()));
        nodes.back().stands_apart = waits;
    }
    const std::vector<std::size_t> stages = kit::stages_of(nodes);
    std::vector<Partition> by_stage;
    for (std::size_t i = 0; i < stages.size(); ++i) {
        if (kit::is_on_device(stages[i])) {
            by_stage.resize(std::max(by_stage.size(), stages[i] + 1));
            by_stage[stages[i]].push_back(i);
        } else if (refusals[i].empty()) {
            refusals[i] = "it prepares an operand for the CPU";
        }
    }
    std::erase(by_stage, Partition());
    return by_stage;
}

std::set<std::string> shape_values(const SourceGraph& graph,
                                   const std::vector<std::string>& refusals) {
    std::set<std::string> known;
    const auto is_known = [&](std::uint32_t id) {
        return id == NPU_NO_TENSOR || graph.values[id].is_constant() ||
               known.contains(graph.values[id].name);
    };
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
        const SourceNode& node = graph.nodes[i];
        const bool measures = node.type == "Shape" || node.type == "Size";
        if (refusals[i].empty() && (measures || std::ranges::all_of(node.reads, is_known))) {
            const Names outputs = output_names(node.handle);
            known.insert(outputs.begin(), outputs.end());
        }
    }
    return known;
}

}  // namespace npu::ort
