// SPDX-License-Identifier: MIT
#include "umd/compiler/lower/lower.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "umd/compiler/lower/control.hpp"
#include "umd/compiler/lower/lowering.hpp"
#include "umd/program/program.hpp"

namespace npu::umd {
namespace {

const std::map<std::string_view, Lowerer>& lowerers() {
    static const auto table = [] {
        std::map<std::string_view, Lowerer> by_kind;
        for (const auto family :
             {activation_lowerers, arithmetic_lowerers, block_lowerers, conversion_lowerers,
              indexing_lowerers, layout_lowerers, lstm_lowerers, matrix_lowerers, picture_lowerers,
              reduction_lowerers, softmax_lowerers}) {
            for (const Lowerer& lowerer : family()) {
                by_kind.emplace(lowerer.kind, lowerer);
            }
        }
        return by_kind;
    }();
    return table;
}

void bind_tensors(const Graph& graph, Plan& plan, std::vector<Slot>& slots) {
    std::uint32_t region = kFirstTensorRegion;
    for (const auto& [ids, kind] : {std::pair(&graph.inputs, Buffer::Kind::Input),
                                    std::pair(&graph.outputs, Buffer::Kind::Output),
                                    std::pair(&graph.states, Buffer::Kind::State)}) {
        for (const TensorId id : *ids) {
            const Tensor& tensor = graph.tensor(id);
            const BufferId buffer = plan.add_buffer({kind, tensor.byte_size(), {}, region++});
            View& view = slots[id].view = View::dense(buffer, tensor.type, tensor.shape);
            for (std::size_t d = 0; d < tensor.strides.size(); ++d) {
                view.strides[d] = tensor.strides[d] * size_of(tensor.type);
            }
        }
    }
}

void find_readers(const Graph& graph, std::vector<Slot>& slots) {
    // The writes to memory from a node to the end, and for each tensor from after its last reader.
    int writes = 0;
    std::vector<int> writes_after_use(slots.size());
    for (auto each = graph.nodes.rbegin(); each != graph.nodes.rend(); ++each) {
        const Node& node = *each;
        for (const TensorId id : node.outputs) {
            slots[id].outlasts_a_write = writes > writes_after_use[id];
        }
        for (const TensorId id : node.inputs) {
            if (id != kNoTensor) {
                writes_after_use[id] = slots[id].readers++ == 0 ? writes : writes_after_use[id];
                slots[id].first_reader = &node;
            }
        }
        writes += NodeView{graph, node}.writes_memory() ? 1 : 0;
    }
}

// A result that is only reshaped or transposed into an output is written there in the first place,
// if it keeps its rows. Gives the nodes that then have nothing to do. Among states it is not done,
// since the write would come earlier.
std::set<const Node*> write_through_views(const Graph& graph, std::vector<Slot>& slots) {
    std::set<const Node*> idle;
    for (auto each = graph.nodes.rbegin(); each != graph.nodes.rend(); ++each) {
        const Node& node = *each;
        if (node.op->has(kControls) || graph.tensor(node.outputs[0]).is_mutable()) {
            continue;
        }
        const View& output = slots[node.outputs[0]].view;
        const Tensor& input = NodeView{graph, node}.input();
        if (!graph.states.empty() || !output.present() || input.role != TensorRole::Intermediate ||
            slots[node.inputs[0]].readers != 1 || input.byte_size() == 0) {
            continue;
        }
        std::optional<View> place;
        if (node.kind == "reshape") {
            place = output.reshaped(input.shape);
        } else if (node.kind == "transpose") {
            place = output.transposed(inverse(node.attributes.integers("permutation")));
        }
        if (place) {
            slots[node.inputs[0]].view = place->is_dense() ? *place->reshaped(input.shape) : *place;
            idle.insert(&node);
        }
    }
    return idle;
}

// Gives each variable its buffer. Unless its first use is a write that is sure to happen, it is
// cleared before the outermost block of that use: the result has those for each such node.
std::multimap<const Node*, View> place_variables(const Graph& graph, Plan& plan,
                                                 std::vector<Slot>& slots) {
    std::multimap<const Node*, View> cleared;
    const Node* outermost = nullptr;
    int depth = 0;
    const auto use = [&](TensorId id, bool is_read) {
        if (id == kNoTensor || graph.tensor(id).role != TensorRole::Variable ||
            slots[id].view.present()) {
            return;
        }
        const Tensor& tensor = graph.tensor(id);
        const BufferId buffer = plan.add_buffer({Buffer::Kind::Variable, tensor.byte_size()});
        slots[id].view = View::dense(buffer, tensor.type, tensor.shape);
        if (is_read || depth > 0) {
            cleared.emplace(outermost, slots[id].view);
        }
    };
    for (const Node& node : graph.nodes) {
        outermost = depth == 0 ? &node : outermost;
        for (const TensorId id : node.inputs) {
            use(id, true);
        }
        for (const TensorId id : node.outputs) {
            use(id, false);
        }
        if (node.op->has(kControls)) {
            depth += node.kind == "if" || node.kind == "loop" ? 1 : node.kind == "end" ? -1 : 0;
        }
    }
    return cleared;
}

}  // namespace

Plan lower(const Graph& graph) {
    Plan plan;
    std::vector<Slot> slots(graph.tensors.size());
    bind_tensors(graph, plan, slots);
    const std::multimap<const Node*, View> cleared = place_variables(graph, plan, slots);
    find_readers(graph, slots);
    const std::set<const Node*> idle = write_through_views(graph, slots);
    for (const TensorId id : graph.outputs) {
        plan.outputs.push_back(slots[id].view);
    }

    ControlLowering control;
    std::uint32_t layer = 0;
    for (const Node& node : graph.nodes) {
        Lowering lowering({graph, node}, layer++, plan, slots);
        for (auto [each, end] = cleared.equal_range(&node); each != end; ++each) {
            lowering.fill(each->second, 0);
        }
        if (node.op->has(kControls)) {
            control.lower(lowering);
        } else if (node.op->kernel != nullptr) {
            lower_launch(lowering);
            lowering.finish();
        } else if (!idle.contains(&node) &&
                   (lowering.output().byte_size() != 0 || node.kind == "require")) {
            lowerers().at(node.kind).lower(lowering);
            lowering.finish();
        }
    }
    return plan;
}

}  // namespace npu::umd
