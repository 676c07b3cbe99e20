// SPDX-License-Identifier: MIT
#include "umd/import/tflite/translate.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "umd/common/error.hpp"
#include "umd/import/tflite/mapping.hpp"

namespace npu::umd::tflite {
namespace {

const std::map<std::string_view, Mapper>& mappers() {
    static const auto table = [] {
        std::map<std::string_view, Mapper> by_name;
        for (const auto family :
             {elementwise_mappers, layer_mappers, layout_mappers, slice_mappers}) {
            for (const Mapper& mapper : family()) {
                by_name.emplace(mapper.name, mapper);
            }
        }
        return by_name;
    }();
    return table;
}

std::string input_names(const Model& model) {
    std::string names;
    for (const std::int32_t index : model.inputs) {
        names += fmt::format("{}'{}'", names.empty() ? "" : ", ", model.tensors[index].tensor.name);
    }
    return names;
}

void make_input(Tensor& tensor) {
    tensor.role = TensorRole::Input;
    tensor.data = {};
}

void prepare_inputs(Model& model, const ImportOptions& options) {
    for (const std::int32_t index : model.inputs) {
        make_input(model.tensors[index].tensor);
    }
    for (const auto& [key, shape] : options.input_shapes) {
        Tensor* input = nullptr;
        for (std::size_t i = 0; i < model.inputs.size(); ++i) {
            Tensor& tensor = model.tensors[model.inputs[i]].tensor;
            if (tensor.name == key || (!input && std::to_string(i) == key)) {
                input = &tensor;
            }
        }
        if (!input) {
            fail(ErrorKind::InvalidArgument, "the model has no input '{}'; its inputs are {}", key,
                 input_names(model));
        }
        if (!input->shape.empty() && input->shape.size() != shape.size()) {
            fail(ErrorKind::InvalidArgument,
                 "the input '{}' has the shape {}, so it cannot become {}", input->name,
                 to_string(input->shape), to_string(shape));
        }
        input->shape = shape;
    }
}

void choose_outputs(Model& model, const std::vector<std::string>& names) {
    if (!names.empty()) {
        model.outputs.clear();
    }
    for (const std::string& name : names) {
        const auto found = std::ranges::find_if(
            model.tensors, [&](const SourceTensor& source) { return source.tensor.name == name; });
        if (found == model.tensors.end()) {
            fail(ErrorKind::InvalidArgument, "the model has no tensor '{}' to use as an output",
                 name);
        }
        model.outputs.push_back(static_cast<std::int32_t>(found - model.tensors.begin()));
    }
    if (model.outputs.empty()) {
        fail(ErrorKind::InvalidModel, "the model has no outputs");
    }
}

// An operator without outputs is there for its effect, so it counts as needed.
std::vector<std::size_t> needed_operators(const Model& model) {
    std::set<std::int32_t> needed(model.outputs.begin(), model.outputs.end());
    std::vector<std::size_t> operators;
    for (std::size_t i = model.operators.size(); i-- > 0;) {
        const SourceOperator& op = model.operators[i];
        if (op.outputs.empty() ||
            std::ranges::any_of(op.outputs, [&](std::int32_t t) { return needed.contains(t); })) {
            needed.insert(op.inputs.begin(), op.inputs.end());
            operators.push_back(i);
        }
    }
    std::ranges::reverse(operators);
    return operators;
}

// Names every kind that has no mapping at once, so that nobody finds them one run at a time.
void refuse_unmapped(const Model& model, const std::vector<std::size_t>& operators) {
    std::set<std::string_view> seen;
    std::string list;
    for (const std::size_t i : operators) {
        const std::string& name = model.operators[i].name;
        if (name == "edgetpu-custom-op" || name == "ethos-u") {
            fail(ErrorKind::Unsupported,
                 "the model is already compiled for another NPU (operator {}); use the uncompiled "
                 "model",
                 name);
        }
        if (!mappers().contains(name) && seen.insert(name).second) {
            list += fmt::format("{}{} (node {})", list.empty() ? "" : ", ", name, i);
        }
    }
    if (!list.empty()) {
        fail(ErrorKind::Unsupported,
             "unsupported operator{} {}; cut the model before {}, run it in LiteRT with our "
             "delegate, or see `npu ops` for what runs",
             seen.size() > 1 ? "s" : "", list, seen.size() > 1 ? "them" : "it");
    }
}

// A tensor that has another role already, such as an input or an earlier output, is copied.
void add_output(Graph& graph, TensorId id) {
    if (graph.tensor(id).role == TensorRole::Intermediate) {
        graph.tensor(id).role = TensorRole::Output;
        graph.outputs.push_back(id);
        return;
    }
    Tensor copy{static_cast<const TensorInfo&>(graph.tensor(id))};
    copy.role = TensorRole::Output;
    graph.add_node({"reshape",
                    "output " + copy.name,
                    {id},
                    {graph.add_tensor(copy)},
                    {{"shape", copy.shape}}});
}

std::string node_name(const Model& model, std::size_t index) {
    return fmt::format("{} #{}", model.operators[index].name, index);
}

// Gives the reason if the operator cannot be mapped. Its outputs then come from outside.
std::string try_to_map(Model& model, Translation& translation, std::size_t index) {
    const SourceOperator& op = model.operators[index];
    const std::size_t nodes = translation.graph.nodes.size();
    try {
        const auto mapper = mappers().find(op.name);
        if (mapper == mappers().end()) {
            fail(ErrorKind::Unsupported, "the NPU has no such operator");
        }
        Mapping mapping(translation, op, node_name(model, index));
        mapper->second.map(mapping);
        return "";
    } catch (const Error& error) {
        translation.graph.nodes.resize(nodes);
        for (const std::int32_t output : op.outputs) {
            translation.ids[output] = kNoTensor;
            make_input(model.tensors[output].tensor);
        }
        return error.what();
    }
}

}  // namespace

std::vector<Verdict> check(Model model) {
    prepare_inputs(model, {});
    Translation translation(model);
    std::vector<Verdict> verdicts;
    std::vector<std::size_t> operator_of_node;
    for (std::size_t i = 0; i < model.operators.size(); ++i) {
        const std::string reason = try_to_map(model, translation, i);
        const Placement placement = reason.empty() ? Placement::Device : Placement::Unsupported;
        verdicts.push_back({model.operators[i].name, node_name(model, i), {placement, reason}});
        operator_of_node.resize(translation.graph.nodes.size(), i);
    }
    // Only now, because a node's support can depend on what reads it.
    for (std::size_t i = 0; i < operator_of_node.size(); ++i) {
        Support& support = verdicts[operator_of_node[i]].support;
        if (support.placement == Placement::Device) {
            support = check_support(translation.graph, translation.graph.nodes[i]);
        }
    }
    return verdicts;
}

Graph translate(Model model, const ImportOptions& options) {
    prepare_inputs(model, options);
    choose_outputs(model, options.outputs);
    const std::vector<std::size_t> operators = needed_operators(model);
    refuse_unmapped(model, operators);

    Translation translation(model);
    std::string where;
    try {
        for (const std::int32_t index : model.inputs) {
            translation.value_of(index);
        }
        for (const std::size_t i : operators) {
            const SourceOperator& op = model.operators[i];
            Mapping mapping(translation, op, node_name(model, i));
            where = fmt::format("node {}: ", mapping.name());
            mappers().at(op.name).map(mapping);
        }
        where.clear();
        for (const std::int32_t index : model.outputs) {
            add_output(translation.graph, translation.value_of(index));
        }
    } catch (const Error& error) {
        // What the graph calls a caller's mistake is here the model's.
        fail(error.kind() == ErrorKind::InvalidArgument ? ErrorKind::InvalidModel : error.kind(),
             "{}{}", where, error.what());
    }
    return std::move(translation.graph);
}

}  // namespace npu::umd::tflite
