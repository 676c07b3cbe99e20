// SPDX-License-Identifier: MIT
#include "plugins/onnxruntime/source_graph.hpp"

#include <cstring>
#include <unordered_map>

namespace npu::ort {
namespace {

using Infos = std::vector<const OrtValueInfo*>;

Infos inputs_of(const OrtNode* node) {
    return list<const OrtValueInfo*>(api().Node_GetNumInputs, api().Node_GetInputs, node);
}

Infos outputs_of(const OrtNode* node) {
    return list<const OrtValueInfo*>(api().Node_GetNumOutputs, api().Node_GetOutputs, node);
}

std::string name_of(const OrtValueInfo* info) {
    return info != nullptr ? get<const char*>(api().GetValueInfoName, info) : "";
}

Names names_of(const Infos& infos) {
    Names names;
    for (const OrtValueInfo* info : infos) {
        names.push_back(name_of(info));
    }
    return names;
}

SourceTensor describe(const OrtValueInfo* info) {
    if (get<bool>(api().ValueInfo_IsConstantInitializer, info)) {
        if (const auto* value = get<const OrtValue*>(api().ValueInfo_GetInitializerValue, info)) {
            return view_of(value);
        }
    }
    const OrtTypeInfo* type = nullptr;
    if (!succeeded(api().GetValueInfoTypeInfo(info, &type)) || type == nullptr ||
        get<ONNXType>(api().GetOnnxTypeFromTypeInfo, type) != ONNX_TYPE_TENSOR) {
        return {};
    }
    const auto* given = get<const OrtTensorTypeAndShapeInfo*>(api().CastTypeInfoToTensorInfo, type);
    SourceTensor tensor{.type = get<ONNXTensorElementDataType>(api().GetTensorElementType, given)};
    if (api().TensorTypeAndShape_HasShape(given)) {
        tensor.shape = list<std::int64_t>(api().GetDimensionsCount, api().GetDimensions, given);
        for (const char* name :
             list<const char*>(api().GetDimensionsCount, api().GetSymbolicDimensions, given)) {
            tensor.extent_names.emplace_back(name != nullptr ? name : "");
        }
    }
    return tensor;
}

template <typename T>
std::vector<T> numbers(const OrtOpAttr* attribute, OrtOpAttrType type) {
    const std::string bytes = attribute_bytes(attribute, type);
    std::vector<T> values(bytes.size() / sizeof(T));
    if (!values.empty()) {
        std::memcpy(values.data(), bytes.data(), bytes.size());
    }
    return values;
}

// One of a kind that no mapping reads keeps only its name. A tensor's data stays in `tensors`.
void add_attribute(SourceOperator& op, const OrtOpAttr* attribute,
                   std::vector<Owned<OrtValue>>& tensors) {
    const std::string name = get<const char*>(api().OpAttr_GetName, attribute);
    OrtOpAttrType type = ORT_OP_ATTR_UNDEFINED;
    succeeded(api().OpAttr_GetType(attribute, &type));
    OrtValue* tensor = nullptr;
    if (type == ORT_OP_ATTR_FLOAT) {
        op.attributes.push_back({name, double{numbers<float>(attribute, type).at(0)}});
    } else if (type == ORT_OP_ATTR_INT) {
        op.attributes.push_back({name, numbers<std::int64_t>(attribute, type).at(0)});
    } else if (type == ORT_OP_ATTR_FLOATS) {
        op.float_attributes.emplace_back(name, numbers<float>(attribute, type));
    } else if (type == ORT_OP_ATTR_INTS) {
        op.attributes.push_back({name, numbers<std::int64_t>(attribute, type)});
    } else if (type == ORT_OP_ATTR_TENSOR &&
               succeeded(api().OpAttr_GetTensorAttributeAsOrtValue(attribute, &tensor))) {
        tensors.emplace_back(tensor, api().ReleaseValue);
        op.tensor_attributes.emplace_back(name, view_of(tensor));
    } else {
        op.attributes.push_back(
            {name, type == ORT_OP_ATTR_STRING ? attribute_bytes(attribute, type) : ""});
    }
}

std::int64_t opset_of(const OrtGraph* graph) {
    const auto count = get<std::size_t>(api().Graph_GetNumOperatorSets, graph);
    std::vector<const char*> domains(count);
    std::vector<std::int64_t> versions(count);
    check(api().Graph_GetOperatorSets(graph, domains.data(), versions.data(), count));
    for (std::size_t i = 0; i < count; ++i) {
        if (const std::string_view domain = domains[i]; domain.empty() || domain == "ai.onnx") {
            return versions[i];
        }
    }
    return 1;
}

}  // namespace

SourceGraph::SourceGraph(const OrtGraph* graph) : opset(opset_of(graph)) {
    if (const auto* parent = get<const OrtNode*>(api().Graph_GetParentNode, graph)) {
        parent_type = get<const char*>(api().Node_GetOperatorType, parent);
    }
    std::unordered_map<std::string, std::uint32_t> known{{"", NPU_NO_TENSOR}};
    const auto ids_of = [&](const Infos& infos, std::optional<std::size_t> writer) {
        Ids ids;
        for (const OrtValueInfo* info : infos) {
            const auto [entry, is_new] = known.try_emplace(name_of(info), values.size());
            if (is_new) {
                values.push_back(
                    {describe(info), writer, get<bool>(api().ValueInfo_IsGraphOutput, info)});
                values.back().name = entry->first;
            }
            ids.push_back(entry->second);
        }
        return ids;
    };
    for (const OrtNode* node :
         list<const OrtNode*>(api().Graph_GetNumNodes, api().Graph_GetNodes, graph)) {
        Infos inputs = inputs_of(node);
        const Infos captures = list<const OrtValueInfo*>(api().Node_GetNumImplicitInputs,
                                                         api().Node_GetImplicitInputs, node);
        inputs.insert(inputs.end(), captures.begin(), captures.end());
        const char* provider = get<const char*>(api().Node_GetEpName, node);
        nodes.push_back({.handle = node,
                         .name = get<const char*>(api().Node_GetName, node),
                         .type = get<const char*>(api().Node_GetOperatorType, node),
                         .domain = get<const char*>(api().Node_GetDomain, node),
                         .inputs = ids_of(inputs, {}),
                         .outputs = ids_of(outputs_of(node), nodes.size()),
                         .provider = provider != nullptr ? provider : ""});
    }
}

Source SourceGraph::source() const {
    Source source(NPU_DIALECT_ONNX, opset);
    Ids inputs;
    Ids outputs;
    for (std::uint32_t id = 0; id < values.size(); ++id) {
        source.set_tensor(id, values[id]);
        if (values[id].is_input()) {
            inputs.push_back(id);
        } else if (values[id].writer && values[id].is_output) {
            outputs.push_back(id);
        }
    }
    source.set_interface(inputs, outputs);
    for (const SourceNode& node : nodes) {
        SourceOperator op{.kind = node.type,
                          .domain = node.domain,
                          .name = node.name,
                          .inputs = node.inputs,
                          .outputs = node.outputs};
        std::vector<Owned<OrtValue>> tensors;
        if (node.domain.empty()) {
            for (const OrtOpAttr* attribute : list<const OrtOpAttr*>(
                     api().Node_GetNumAttributes, api().Node_GetAttributes, node.handle)) {
                add_attribute(op, attribute, tensors);
            }
        }
        source.add_operator(op);
    }
    return source;
}

Names input_names(const OrtNode* node) {
    return names_of(inputs_of(node));
}

Names output_names(const OrtNode* node) {
    return names_of(outputs_of(node));
}

}  // namespace npu::ort
