// SPDX-License-Identifier: MIT
#include "plugins/onnxruntime/source_graph.hpp"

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

SourceValue describe(const OrtValueInfo* info) {
    SourceValue value;
    value.is_output = get<bool>(api().ValueInfo_IsGraphOutput, info);
    if (get<bool>(api().ValueInfo_IsConstantInitializer, info)) {
        value.constant = get<const OrtValue*>(api().ValueInfo_GetInitializerValue, info);
    }
    const OrtTypeInfo* type = nullptr;
    if (!succeeded(api().GetValueInfoTypeInfo(info, &type)) || type == nullptr ||
        get<ONNXType>(api().GetOnnxTypeFromTypeInfo, type) != ONNX_TYPE_TENSOR) {
        return value;
    }
    const auto* tensor =
        get<const OrtTensorTypeAndShapeInfo*>(api().CastTypeInfoToTensorInfo, type);
    value.type = get<ONNXTensorElementDataType>(api().GetTensorElementType, tensor);
    if (api().TensorTypeAndShape_HasShape(tensor)) {
        value.shape = list<std::int64_t>(api().GetDimensionsCount, api().GetDimensions, tensor);
        for (const char* name :
             list<const char*>(api().GetDimensionsCount, api().GetSymbolicDimensions, tensor)) {
            value.dimension_names.emplace_back(name != nullptr ? name : "");
        }
    }
    return value;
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
    for (const OrtNode* node :
         list<const OrtNode*>(api().Graph_GetNumNodes, api().Graph_GetNodes, graph)) {
        const auto note = [&](const Infos& infos, bool written) {
            for (const OrtValueInfo* info : infos) {
                const std::string name = name_of(info);
                if (name.empty()) {
                    continue;
                }
                if (!values.contains(name)) {
                    values.emplace(name, describe(info));
                }
                if (written) {
                    values.at(name).writer = nodes.size();
                } else {
                    values.at(name).readers.push_back(nodes.size());
                }
            }
            return names_of(infos);
        };
        const Infos captures = list<const OrtValueInfo*>(api().Node_GetNumImplicitInputs,
                                                         api().Node_GetImplicitInputs, node);
        const char* provider = get<const char*>(api().Node_GetEpName, node);
        nodes.push_back({.handle = node,
                         .name = get<const char*>(api().Node_GetName, node),
                         .type = get<const char*>(api().Node_GetOperatorType, node),
                         .domain = get<const char*>(api().Node_GetDomain, node),
                         .inputs = note(inputs_of(node), false),
                         .outputs = note(outputs_of(node), true),
                         .captures = note(captures, false),
                         .provider = provider != nullptr ? provider : ""});
    }
}

Names input_names(const OrtNode* node) {
    return names_of(inputs_of(node));
}

Names output_names(const OrtNode* node) {
    return names_of(outputs_of(node));
}

}  // namespace npu::ort
