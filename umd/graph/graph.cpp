// SPDX-License-Identifier: MIT
#include "umd/graph/graph.hpp"

#include <type_traits>

#include <algorithm>

#include "umd/common/error.hpp"
#include "umd/graph/operator.hpp"

namespace npu::umd {
namespace {

std::string describe(const Graph& graph, const std::vector<TensorId>& ids) {
    std::string text;
    for (const TensorId id : ids) {
        text += text.empty() ? "" : ", ";
        if (id == kNoTensor) {
            text += "none";
            continue;
        }
        const Tensor& tensor = graph.tensor(id);
        text += fmt::format("%{} {}{}{}", id, tensor.is_constant() ? "const " : "",
                            name_of(tensor.type), to_string(tensor.shape));
    }
    return text;
}

std::string describe(const AttributeValue& attribute) {
    return std::visit(
        [](const auto& value) {
            if constexpr (std::is_same_v<decltype(value), const Integers&>) {
                return to_string(value);
            } else {
                return fmt::format("{}", value);
            }
        },
        attribute);
}

std::string describe(const Graph& graph, const Nodes& nodes, const std::string& indent) {
    std::string text;
    for (const Node& node : nodes) {
        text += fmt::format("{}{} = {}({})", indent, describe(graph, node.outputs), node.kind,
                            describe(graph, node.inputs));
        for (const auto& [name, value] : node.attributes.values()) {
            text += fmt::format(" {}={}", name, describe(value));
        }
        text += fmt::format("  # {}\n{}", node.name, describe(graph, node.region, indent + "    "));
    }
    return text;
}

// The blocks that are open at a point in the list of nodes.
class Blocks {
public:
    // Gives the tensors of the block that the node ends, if it ends one.
    std::vector<TensorId> follow(const Node& node) {
        const auto need = [&](bool holds, std::string_view what) {
            if (!holds) {
                fail(ErrorKind::InvalidModel, "node {} is {}", node.name, what);
            }
        };
        if (!node.op->has(kControls)) {
            return {};
        }
        std::vector<TensorId> ended;
        if (node.kind == "while") {
            need(std::ranges::count(open_, "loop", &Block::kind) != 0, "outside any loop");
            return {};
        }
        if (node.kind == "else" || node.kind == "end") {
            need(!open_.empty(), "outside any block");
            need(node.kind == "end" || open_.back().kind == "if", "an `else` without its `if`");
            ended = std::move(open_.back().tensors);
            open_.pop_back();
        }
        if (node.kind != "end") {
            need(open_.size() < kMaxOpenBlocks, "inside too many blocks");
            open_.push_back({node.kind});
        }
        return ended;
    }

    void own(TensorId id) {
        if (!open_.empty()) {
            open_.back().tensors.push_back(id);
        }
    }

    void finish() const {
        if (!open_.empty()) {
            fail(ErrorKind::InvalidModel, "the block of an `{}` node has no end",
                 open_.back().kind);
        }
    }

private:
    static constexpr std::size_t kMaxOpenBlocks = 256;

    struct Block {
        std::string_view kind;
        std::vector<TensorId> tensors;
    };
    std::vector<Block> open_;
};

}  // namespace

TensorId Graph::add_tensor(Tensor tensor) {
    if (tensors.size() >= kMaxTensors) {
        fail(ErrorKind::Unsupported, "the graph has more tensors than the limit of {}",
             kMaxTensors);
    }
    tensor.validate();
    const std::int64_t expected = tensor.is_constant() ? tensor.byte_size() : 0;
    if (std::ssize(tensor.data.bytes) != expected) {
        fail(ErrorKind::InvalidArgument, "tensor '{}' ({}{}) has {} bytes of data in place of {}",
             tensor.name, name_of(tensor.type), to_string(tensor.shape), tensor.data.bytes.size(),
             expected);
    }
    const auto id = static_cast<TensorId>(tensors.size());
    switch (tensor.role) {
    case TensorRole::Input: inputs.push_back(id); break;
    case TensorRole::Output: outputs.push_back(id); break;
    case TensorRole::State: states.push_back(id); break;
    default: break;
    }
    tensors.push_back(std::move(tensor));
    return id;
}

void Graph::add_node(Node node) {
    if (nodes.size() >= kMaxNodes) {
        fail(ErrorKind::Unsupported, "the graph has more nodes than the limit of {}", kMaxNodes);
    }
    if (node.name.empty()) {
        node.name = fmt::format("{} #{}", node.kind, nodes.size());
    }
    const auto check = [&](const std::vector<TensorId>& ids, TensorId lowest) {
        for (const TensorId id : ids) {
            if (id < lowest || id >= std::ssize(tensors)) {
                fail(ErrorKind::InvalidArgument,
                     "node {} refers to tensor {}, which does not exist", node.name, id);
            }
        }
    };
    check(node.inputs, kNoTensor);
    check(node.outputs, 0);
    node.op = &operator_of(*this, node.kind);
    nodes.push_back(std::move(node));
}

void Graph::validate() const {
    enum class Status : std::uint8_t { Unwritten, Known, Gone };
    std::vector<Status> status;
    for (const Tensor& each : tensors) {
        const bool is_computed =
            each.role == TensorRole::Intermediate || each.role == TensorRole::Output;
        status.push_back(is_computed ? Status::Unwritten : Status::Known);
    }
    Blocks blocks;
    for (const Node& node : nodes) {
        for (const TensorId id : node.inputs) {
            if (id != kNoTensor && status[id] != Status::Known) {
                fail(ErrorKind::InvalidModel, "node {} reads tensor '{}' {}", node.name,
                     tensor(id).name,
                     status[id] == Status::Gone
                         ? "after its block has ended; store it in a variable"
                         : "before anything writes it");
            }
        }
        for (const TensorId id : blocks.follow(node)) {
            status[id] = Status::Gone;
        }
        for (const TensorId id : node.outputs) {
            if (tensor(id).is_mutable()) {
                continue;
            }
            if (status[id] != Status::Unwritten) {
                fail(ErrorKind::InvalidModel,
                     "node {} writes tensor '{}', which already has a value", node.name,
                     tensor(id).name);
            }
            status[id] = Status::Known;
            blocks.own(id);
        }
    }
    blocks.finish();
    for (const TensorId id : outputs) {
        if (status[id] != Status::Known) {
            fail(ErrorKind::InvalidModel, "no node{} writes the output '{}'",
                 status[id] == Status::Gone ? " outside a block" : "", tensor(id).name);
        }
    }
}

void Graph::inline_regions() {
    for (auto node = nodes.begin(); node != nodes.end();) {
        const bool has_region = !node->region.empty();
        nodes.splice(node, node->region);
        node = has_region ? nodes.erase(node) : std::next(node);
    }
}

void Graph::remove_dead_nodes(bool (*keep)(const Node&)) {
    std::vector<bool> read(tensors.size());
    const auto is_needed = [&](TensorId id) {
        const TensorRole role = tensor(id).role;
        return role == TensorRole::Intermediate ? read[id] : role != TensorRole::Constant;
    };
    for (auto node = nodes.end(); node != nodes.begin();) {
        --node;
        const bool is_kept = node->op->has(kControls) || (keep != nullptr && keep(*node));
        if (!is_kept && std::ranges::none_of(node->outputs, is_needed)) {
            node = nodes.erase(node);
            continue;
        }
        for (const TensorId id : node->inputs) {
            if (id != kNoTensor) {
                read[id] = true;
            }
        }
    }
}

bool NodeView::reads_state() const {
    return std::ranges::any_of(
        node.inputs, [&](TensorId id) { return id != kNoTensor && graph.tensor(id).is_mutable(); });
}

bool NodeView::writes_memory() const {
    return node.op->has(kControls) || std::ranges::any_of(node.outputs, [&](TensorId id) {
               return graph.tensor(id).role != TensorRole::Intermediate;
           });
}

std::string to_string(const Graph& graph) {
    std::string text = fmt::format("inputs: {}\n", describe(graph, graph.inputs));
    if (!graph.states.empty()) {
        text += fmt::format("states: {}\n", describe(graph, graph.states));
    }
    return text + describe(graph, graph.nodes, "") +
           fmt::format("outputs: {}\n", describe(graph, graph.outputs));
}

}  // namespace npu::umd
