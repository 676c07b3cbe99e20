// SPDX-License-Identifier: MIT
#include "umd/graph/support.hpp"

#include <algorithm>
#include <map>

#include "umd/common/error.hpp"
#include "umd/graph/operator.hpp"

namespace npu::umd {
namespace {

const std::map<std::string_view, Operator>& operators() {
    static const auto table = [] {
        std::map<std::string_view, Operator> by_kind;
        for (const auto family :
             {activation_operators, arithmetic_operators, block_operators, conversion_operators,
              detection_operators, indexing_operators, layout_operators, lstm_operators,
              matrix_operators, picture_operators, reduction_operators}) {
            for (Operator& op : family()) {
                by_kind.emplace(op.kind, std::move(op));
            }
        }
        return by_kind;
    }();
    return table;
}

const Operator& operator_of(const Node& node) {
    const auto found = operators().find(node.kind);
    if (found == operators().end()) {
        fail(ErrorKind::Unsupported, "there is no operator '{}'", node.kind);
    }
    return found->second;
}

std::string types_of(const Graph& graph, const std::vector<TensorId>& ids) {
    std::string text;
    for (const TensorId id : ids) {
        if (id != kNoTensor) {
            const Tensor& tensor = graph.tensor(id);
            const Quantization& q = tensor.quantization;
            const char* manner = q.per_channel() ? "per-channel " : q.present() ? "quantized " : "";
            text += fmt::format("{}{}{}{}", text.empty() ? "" : ", ", manner, name_of(tensor.type),
                                to_string(tensor.shape));
        }
    }
    return text;
}

void check_outputs(const NodeView& view, const std::vector<Shape>& shapes) {
    if (view.node.outputs.size() != shapes.size()) {
        fail(ErrorKind::InvalidArgument, "it has {} outputs in place of {}",
             view.node.outputs.size(), shapes.size());
    }
    for (std::size_t i = 0; i < shapes.size(); ++i) {
        if (view.output(i).shape != shapes[i]) {
            fail(ErrorKind::InvalidArgument, "its output has the shape {} in place of {}",
                 to_string(view.output(i).shape), to_string(shapes[i]));
        }
    }
}

}  // namespace

std::vector<Shape> infer_shapes(const Graph& graph, const Node& node) {
    const Operator& op = operator_of(node);
    const NodeView view{graph, node};
    if (node.inputs.size() > op.inputs.most) {
        fail(ErrorKind::InvalidArgument, "it has {} inputs, but takes at most {}",
             node.inputs.size(), op.inputs.most);
    }
    for (std::size_t i = 0; i < op.inputs.required; ++i) {
        if (!view.has_input(i)) {
            fail(ErrorKind::InvalidArgument, "its input {} is missing", i);
        }
    }
    for (const auto& [name, value] : node.attributes.values()) {
        if (std::ranges::find(op.attributes, name) == op.attributes.end()) {
            fail(ErrorKind::InvalidArgument, "{} has no attribute '{}'", op.kind, name);
        }
    }
    return op.infer(view);
}

Support check_support(const Graph& graph, const Node& node) {
    try {
        if (node.kind == kRefusal) {
            return {Placement::Unsupported, node.attributes.text("reason", "it is not supported")};
        }
        const Operator& op = operator_of(node);
        const NodeView view{graph, node};
        check_outputs(view, infer_shapes(graph, node));
        for (const Constraint& constraint : op.constraints) {
            if (!constraint.holds(view)) {
                return {Placement::Unsupported,
                        fmt::format("it takes {} to {}, which breaks the rule: {}",
                                    types_of(graph, node.inputs), types_of(graph, node.outputs),
                                    constraint.rule)};
            }
        }
        return {op.placement, op.placement == Placement::Host ? "a named host operator" : ""};
    } catch (const Error& error) {
        return {Placement::Unsupported, error.what()};
    }
}

std::vector<OperatorSummary> operator_table() {
    std::vector<OperatorSummary> table;
    for (const auto& [kind, op] : operators()) {
        OperatorSummary row{std::string(kind), std::string(op.description), {}, op.placement};
        for (std::size_t i = 0; i < op.attributes.size(); ++i) {
            row.description +=
                fmt::format("{}`{}`{}", i == 0 ? " Attributes: " : ", ", op.attributes[i],
                            i + 1 == op.attributes.size() ? "." : "");
        }
        for (const Constraint& constraint : op.constraints) {
            row.constraints.emplace_back(constraint.rule);
        }
        table.push_back(std::move(row));
    }
    return table;
}

}  // namespace npu::umd
