// SPDX-License-Identifier: MIT
#include "umd/graph/support.hpp"

#include "umd/common/error.hpp"
#include "umd/graph/builder.hpp"
#include "umd/graph/operator.hpp"

namespace npu::umd {

namespace {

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
    expect(view.node.outputs.size() == shapes.size(), "it has {} outputs in place of {}",
           view.node.outputs.size(), shapes.size());
    for (std::size_t i = 0; i < shapes.size(); ++i) {
        if (view.output(i).shape != shapes[i]) {
            fail(ErrorKind::InvalidArgument, "its output has the shape {} in place of {}",
                 to_string(view.output(i).shape), to_string(shapes[i]));
        }
    }
}

Support check_all(const Graph& graph, const Nodes& nodes) {
    for (const Node& node : nodes) {
        if (const Support part = check_completed(graph, node);
            part.placement == Placement::Unsupported) {
            return {part.placement,
                    fmt::format("it needs the operator {}, but {}", node.kind, part.reason)};
        }
    }
    return {Placement::Device, ""};
}

// A composite node that no builder has expanded is tried out in a graph of its own.
Support try_out(const NodeView& view) {
    Graph trial;
    Builder builder(trial);
    Values inputs;
    for (const TensorId id : view.node.inputs) {
        inputs.push_back(id != kNoTensor ? builder.add_tensor(view.graph.tensor(id)) : Value());
    }
    std::vector<Encoding> encodings;
    encodings.reserve(view.node.outputs.size());
    for (const TensorId id : view.node.outputs) {
        encodings.push_back(view.graph.tensor(id).encoding());
    }
    std::vector<Shape> shapes;
    shapes.reserve(encodings.size());
    for (const Value& result : builder.add(view.node.kind, inputs, view.attributes(), encodings)) {
        shapes.push_back(result.shape());
    }
    check_outputs(view, shapes);
    trial.inline_regions();
    return check_all(trial, trial.nodes);
}

}  // namespace

Support check_completed(const Graph& graph, const Node& node) {
    if (node.kind == kRefusal) {
        return {Placement::Unsupported, node.attributes.text("reason", "it is not supported")};
    }
    if (!node.region.empty()) {
        return check_all(graph, node.region);
    }
    for (const Constraint& constraint : node.op->constraints) {
        if (!constraint.holds({graph, node})) {
            return {Placement::Unsupported,
                    fmt::format("it takes {} to {}, which breaks the rule: {}",
                                types_of(graph, node.inputs), types_of(graph, node.outputs),
                                constraint.rule)};
        }
    }
    return {Placement::Device, ""};
}

Support settle(const Graph& graph, Node& node) {
    try {
        if (node.kind != kRefusal && node.region.empty()) {
            complete(graph, node);
            const NodeView view{graph, node};
            if (node.op->expand != nullptr) {
                return try_out(view);
            }
            check_outputs(view, node.op->infer(view));
        }
        return check_completed(graph, node);
    } catch (const Error& error) {
        return {Placement::Unsupported, error.what()};
    }
}

Support check_support(const Graph& graph, const Node& node) {
    Node copy = node;
    return settle(graph, copy);
}

}  // namespace npu::umd
