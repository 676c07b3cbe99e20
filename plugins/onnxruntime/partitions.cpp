// SPDX-License-Identifier: MIT
#include "plugins/onnxruntime/partitions.hpp"

#include <algorithm>

#include "plugins/kit/partitioner.hpp"

namespace npu::ort {
namespace {

// The library's words for these.
constexpr std::string_view kLater = "; a later job can run it, given ";
constexpr std::string_view kCountedInput = "an input whose size depends on the data";

// A new value then costs the compilation of one node, and of no other unless a shape changes. But a
// decoder's length changes the shapes in all its layers, each of which has an attention.
bool runs_alone(const SourceNode& node, const Awaited& awaited) {
    return !awaited.values.empty() && node.type != "GroupQueryAttention";
}

bool is_random(const SourceNode& node) {
    return node.type.starts_with("Random") || node.type == "Bernoulli" ||
           node.type == "Multinomial" || (node.type == "Dropout" && node.reads.size() > 2);
}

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

std::vector<Awaited> let_wait(const SourceGraph& graph, std::vector<std::string>& refusals,
                              const std::function<bool(const SourceNode&)>& is_custom,
                              bool is_stored) {
    std::vector<Awaited> all;
    for (const SourceNode& node : graph.nodes) {
        std::string& refusal = refusals[all.size()];
        Awaited& awaited = all.emplace_back();
        const std::size_t list = is_stored ? std::string::npos : refusal.find(kLater);
        const bool is_counted = is_custom(node) && refusal.find(kCountedInput) != std::string::npos;
        for (const std::uint32_t id : node.op.inputs) {
            const auto is_listed = [&](const std::string& what) {
                return refusal.find(what + " of '" + graph.values[id].name + "'", list) !=
                       std::string::npos;
            };
            if (id != NPU_NO_TENSOR && (is_counted || is_listed("the size"))) {
                awaited.sizes.push_back(id);
            }
            if (id != NPU_NO_TENSOR && is_listed("the value")) {
                awaited.values.push_back(id);
            }
        }
        if (!awaited.sizes.empty() || !awaited.values.empty()) {
            refusal.clear();
        }
    }
    return all;
}

std::vector<Partition> partitions(const SourceGraph& graph, std::vector<std::string>& refusals,
                                  const std::vector<Awaited>& awaited) {
    // Between the graph's nodes come others, which hold a node back until a writer's job is over.
    std::vector<kit::Node> nodes;
    std::vector<std::size_t> places;
    for (const SourceNode& node : graph.nodes) {
        const std::size_t i = places.size();
        const bool is_lone = runs_alone(node, awaited[i]);
        kit::Node own = dependencies_of(graph, node, is_lone || !refusals[i].empty());
        for (std::size_t& source : own.sources) {
            source = places[source];
            // That keeps it on the device, although its reader has one of the CPU's stages.
            nodes[source].gives_output |= is_lone;
        }
        for (const Ids* ids : {&awaited[i].sizes, &awaited[i].values}) {
            for (const std::uint32_t id : *ids) {
                if (const auto writer = graph.values[id].writer; writer && !is_lone) {
                    own.sources.push_back(nodes.size());
                    nodes.push_back({.sources = {places[*writer]}, .stands_apart = true});
                }
            }
        }
        places.push_back(nodes.size());
        nodes.push_back(std::move(own));
    }
    const std::vector<std::size_t> stages = kit::stages_of(nodes);
    std::vector<Partition> groups;
    std::vector<Partition> lone;
    for (std::size_t i = 0; i < places.size(); ++i) {
        if (const std::size_t stage = stages[places[i]]; kit::is_on_device(stage)) {
            groups.resize(std::max(groups.size(), stage + 1));
            groups[stage].push_back(i);
        } else if (runs_alone(graph.nodes[i], awaited[i])) {
            lone.push_back({i});
        } else if (refusals[i].empty()) {
            refusals[i] = "it prepares an operand for the CPU";
        }
    }
    std::erase(groups, Partition());
    groups.insert(groups.end(), lone.begin(), lone.end());
    return groups;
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
        if (refusals[i].empty() && !is_random(node) &&
            (measures || std::ranges::all_of(node.reads, is_known))) {
            const Names outputs = output_names(node.handle);
            known.insert(outputs.begin(), outputs.end());
        }
    }
    return known;
}

}  // namespace npu::ort
