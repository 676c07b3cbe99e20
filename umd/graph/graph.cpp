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

}  // namespace

SharedBytes SharedBytes::own(std::vector<std::byte> bytes) {
    auto owner = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
    return {owner, *owner};
}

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
    node.op = &operator_of(node.kind);
    nodes.push_back(std::move(node));
}

void Graph::validate() const {
    std::vector<bool> known(tensors.size());
    for (std::size_t id = 0; id < tensors.size(); ++id) {
        const TensorRole role = tensors[id].role;
        known[id] = role != TensorRole::Intermediate && role != TensorRole::Output;
    }
    for (const Node& node : nodes) {
        for (const TensorId id : node.inputs) {
            if (id != kNoTensor && !known[id]) {
                fail(ErrorKind::InvalidModel, "node {} reads tensor '{}' before anything writes it",
                     node.name, tensor(id).name);
            }
        }
        for (const TensorId id : node.outputs) {
            if (known[id] && tensor(id).role != TensorRole::State) {
                fail(ErrorKind::InvalidModel,
                     "node {} writes tensor '{}', which already has a value", node.name,
                     tensor(id).name);
            }
            known[id] = true;
        }
    }
    for (const TensorId id : outputs) {
        if (!known[id]) {
            fail(ErrorKind::InvalidModel, "no node writes the output '{}'", tensor(id).name);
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
        if (std::ranges::none_of(node->outputs, is_needed) && !(keep != nullptr && keep(*node))) {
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
    return std::ranges::any_of(node.inputs, [&](TensorId id) {
        return id != kNoTensor && graph.tensor(id).role == TensorRole::State;
    });
}

bool NodeView::writes_memory() const {
    return std::ranges::any_of(node.outputs, [&](TensorId id) {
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
