// SPDX-License-Identifier: MIT
#include "umd/compiler/lower/lower.hpp"

#include <algorithm>
#include <map>

#include "umd/compiler/lower/detection.hpp"
#include "umd/compiler/lower/lowering.hpp"
#include "umd/program/program.hpp"

namespace npu::umd {
namespace {

const std::map<std::string_view, Rule>& rules() {
    static const auto table = [] {
        std::map<std::string_view, Rule> by_kind;
        for (const auto family : {activation_rules, arithmetic_rules, block_rules, conversion_rules,
                                  indexing_rules, layout_rules, lstm_rules, matrix_rules,
                                  picture_rules, reduction_rules, softmax_rules}) {
            for (const Rule& rule : family()) {
                by_kind.emplace(rule.kind, rule);
            }
        }
        return by_kind;
    }();
    return table;
}

std::vector<View> bind_tensors(const Graph& graph, Plan& plan) {
    std::vector<View> views(graph.tensors.size());
    std::uint32_t region = kFirstTensorRegion;
    for (const auto& [ids, kind] : {std::pair(&graph.inputs, Buffer::Kind::Input),
                                    std::pair(&graph.outputs, Buffer::Kind::Output),
                                    std::pair(&graph.states, Buffer::Kind::State)}) {
        for (const TensorId id : *ids) {
            const Tensor& tensor = graph.tensor(id);
            const BufferId buffer = plan.add_buffer({kind, tensor.byte_size(), {}, region++});
            views[id] = View::dense(buffer, tensor.type, tensor.shape);
            for (std::size_t d = 0; d < tensor.strides.size(); ++d) {
                views[id].strides[d] = tensor.strides[d] * size_of(tensor.type);
            }
        }
    }
    return views;
}

}  // namespace

Plan lower(const Graph& graph) {
    Plan plan;
    std::vector<View> views = bind_tensors(graph, plan);
    for (const TensorId id : graph.outputs) {
        plan.outputs.push_back(views[id]);
    }
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
        const Node& node = graph.nodes[i];
        Lowering lowering({graph, node}, static_cast<std::uint32_t>(i), plan, views);
        if (const auto rule = rules().find(node.kind); rule == rules().end()) {
            plan.host_calls.push_back(lower_detection(lowering, i));
        } else if (lowering.output().byte_size() != 0 || node.kind == "require") {
            rule->second.lower(lowering);
            lowering.finish();
        }
    }
    return plan;
}

}  // namespace npu::umd
