// SPDX-License-Identifier: MIT
// Nodes run in stages, the even ones on the device and the odd ones on the CPU. Each even stage is
// a partition.
#include "plugins/onnxruntime/partitions.hpp"

#include <algorithm>

namespace npu::ort {
namespace {

bool is_on_device(std::size_t stage) {
    return stage % 2 == 0;
}

std::vector<std::size_t> earliest_stages(const SourceGraph& graph,
                                         const std::vector<std::string>& refusals) {
    std::vector<std::size_t> stages;
    for (const SourceNode& node : graph.nodes) {
        std::size_t stage = 0;
        for (const Names* names : {&node.inputs, &node.captures}) {
            for (const std::string& name : *names) {
                if (!name.empty() && graph.values.at(name).writer) {
                    stage = std::max(stage, stages.at(*graph.values.at(name).writer));
                }
            }
        }
        stages.push_back(is_on_device(stage) == refusals[stages.size()].empty() ? stage
                                                                                : stage + 1);
    }
    return stages;
}

// Whether each node belongs with its readers: weights should not travel between partitions at every
// run, and a layer runs on integers only if its DequantizeLinear nodes are with it.
std::vector<bool> operand_nodes(const SourceGraph& graph) {
    std::vector<bool> fixed;
    std::vector<bool> operands;
    for (const SourceNode& node : graph.nodes) {
        fixed.push_back(std::ranges::all_of(node.inputs, [&](const std::string& name) {
            if (name.empty()) {
                return true;
            }
            const SourceValue& value = graph.values.at(name);
            return value.constant != nullptr || (value.writer && fixed.at(*value.writer));
        }));
        operands.push_back(fixed.back() || node.type == "DequantizeLinear");
    }
    return operands;
}

// The stage of its first reader, if it has readers and gives no output of the graph.
std::optional<std::size_t> first_need(const SourceGraph& graph, const SourceNode& node,
                                      const std::vector<std::size_t>& stages) {
    std::optional<std::size_t> first;
    for (const std::string& name : node.outputs) {
        if (name.empty()) {
            continue;
        }
        const SourceValue& value = graph.values.at(name);
        if (value.is_output) {
            return {};
        }
        for (const std::size_t reader : value.readers) {
            first = std::min(first.value_or(stages[reader]), stages[reader]);
        }
    }
    return first;
}

}  // namespace

std::vector<Partition> partitions(const SourceGraph& graph, std::vector<std::string>& refusals) {
    std::vector<std::size_t> stages = earliest_stages(graph, refusals);
    const std::vector<bool> operands = operand_nodes(graph);
    for (std::size_t i = stages.size(); i-- > 0;) {
        if (operands[i] && is_on_device(stages[i])) {
            stages[i] = first_need(graph, graph.nodes[i], stages).value_or(stages[i]);
            refusals[i] = is_on_device(stages[i]) ? "" : "it prepares an operand for the CPU";
        }
    }
    std::map<std::size_t, Partition> by_stage;
    for (std::size_t i = 0; i < stages.size(); ++i) {
        if (is_on_device(stages[i])) {
            by_stage[stages[i]].push_back(i);
        }
    }
    std::vector<Partition> result;
    result.reserve(by_stage.size());
    for (auto& [stage, nodes] : by_stage) {
        result.push_back(std::move(nodes));
    }
    return result;
}

std::set<std::string> shape_values(const SourceGraph& graph,
                                   const std::vector<std::string>& refusals) {
    std::set<std::string> known;
    const auto is_known = [&](const std::string& name) {
        return name.empty() || known.contains(name) || graph.values.at(name).constant != nullptr;
    };
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
        const SourceNode& node = graph.nodes[i];
        const bool measures = node.type == "Shape" || node.type == "Size";
        if (refusals[i].empty() && (measures || std::ranges::all_of(node.inputs, is_known))) {
            known.insert(node.outputs.begin(), node.outputs.end());
        }
    }
    return known;
}

}  // namespace npu::ort
