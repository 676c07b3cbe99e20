// SPDX-License-Identifier: MIT
#include "plugins/onnxruntime/source_graph.hpp"

#include <algorithm>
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
                   std::vector<std::shared_ptr<const void>>& tensors) {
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
        tensors.emplace_back(Owned<OrtValue>(tensor, api().ReleaseValue));
        op.tensor_attributes.emplace_back(name, view_of(tensor));
    } else if (type == ORT_OP_ATTR_STRING || type == ORT_OP_ATTR_STRINGS) {
        std::string text = attribute_bytes(attribute, type);
        std::ranges::replace(text, '\0', ' ');
        op.attributes.push_back({name, text});
    } else if (type != ORT_OP_ATTR_GRAPH) {
        op.attributes.push_back({name, ""});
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

class SourceGraph::Reader {
public:
    Reader(SourceGraph& result, const InnerPartitions& inner, bool is_body)
        : graph_(result), inner_(inner), is_body_(is_body) {}

    void read(const OrtGraph* graph) {
        if (is_body_) {
            graph_.inputs = ids_of(
                list<const OrtValueInfo*>(api().Graph_GetNumInputs, api().Graph_GetInputs, graph));
        }
        for (const OrtNode* node :
             list<const OrtNode*>(api().Graph_GetNumNodes, api().Graph_GetNodes, graph)) {
            read_node(node);
        }
        if (is_body_) {
            graph_.outputs = ids_of(list<const OrtValueInfo*>(api().Graph_GetNumOutputs,
                                                              api().Graph_GetOutputs, graph));
        }
    }

private:
    template <typename Describe>
    std::uint32_t id_of(const std::string& name, Describe describe_value) {
        const auto [entry, is_new] = known_.try_emplace(name, graph_.values.size());
        if (is_new) {
            graph_.values.push_back(describe_value());
            graph_.values.back().name = name;
        }
        return entry->second;
    }

    SourceValue value_of(const OrtValueInfo* info, std::optional<std::size_t> writer) {
        SourceValue value{describe(info), writer, get<bool>(api().ValueInfo_IsGraphOutput, info),
                          get<bool>(api().ValueInfo_IsFromOuterScope, info)};
        if (is_body_ && value.is_constant() && !value.is_outer) {
            const auto copy = std::make_shared<const std::vector<std::byte>>(value.data.begin(),
                                                                             value.data.end());
            value.data = *copy;
            graph_.memory.push_back(copy);
        }
        return value;
    }

    Ids ids_of(const Infos& infos, std::optional<std::size_t> writer = {}) {
        Ids ids;
        for (const OrtValueInfo* info : infos) {
            ids.push_back(id_of(name_of(info), [&] { return value_of(info, writer); }));
        }
        return ids;
    }

    void read_node(const OrtNode* handle) {
        const std::string type = get<const char*>(api().Node_GetOperatorType, handle);
        const char* provider = get<const char*>(api().Node_GetEpName, handle);
        SourceNode node{.handle = handle,
                        .type = type,
                        .op = {.kind = type,
                               .domain = get<const char*>(api().Node_GetDomain, handle),
                               .name = get<const char*>(api().Node_GetName, handle),
                               .inputs = ids_of(inputs_of(handle))},
                        .provider = provider != nullptr ? provider : ""};
        node.reads = ids_of(list<const OrtValueInfo*>(api().Node_GetNumImplicitInputs,
                                                      api().Node_GetImplicitInputs, handle));
        node.reads.insert(node.reads.begin(), node.op.inputs.begin(), node.op.inputs.end());
        node.op.outputs = ids_of(outputs_of(handle), graph_.nodes.size());
        if (is_body_ && inner_.contains(type)) {
            splice(*inner_.at(type));
            return;
        }
        // An EPContext node's attributes may hold a whole program, and no mapping reads them.
        const std::string& domain = node.op.domain;
        if (domain.empty() || domain.starts_with("ai.onnx") || graph_.kernels.has(type) ||
            (domain == "com.microsoft" && type != "EPContext")) {
            for (const OrtOpAttr* attribute : list<const OrtOpAttr*>(
                     api().Node_GetNumAttributes, api().Node_GetAttributes, handle)) {
                add_attribute(node.op, attribute, graph_.memory);
            }
            read_bodies(node);
        }
        graph_.nodes.push_back(std::move(node));
    }

    void read_bodies(SourceNode& node) {
        const auto count = get<std::size_t>(api().Node_GetNumSubgraphs, node.handle);
        std::vector<const OrtGraph*> graphs(count);
        std::vector<const char*> names(count);
        if (count > 0) {
            check(api().Node_GetSubgraphs(node.handle, graphs.data(), count, names.data()));
        }
        for (std::size_t i = 0; i < count; ++i) {
            SourceGraph body;
            body.kernels = graph_.kernels;
            Reader(body, inner_, true).read(graphs[i]);
            graph_.memory.push_back(node.bodies[names[i]] =
                                        std::make_shared<const SourceGraph>(std::move(body)));
        }
    }

    // The values that enter and leave the partition are known, under the same names.
    void splice(const SourceGraph& partition) {
        for (SourceNode node : partition.nodes) {
            for (Ids* ids : {&node.op.inputs, &node.op.outputs}) {
                for (std::uint32_t& id : *ids) {
                    if (id != NPU_NO_TENSOR) {
                        id = id_of(partition.values[id].name, [&] { return partition.values[id]; });
                    }
                }
            }
            graph_.nodes.push_back(std::move(node));
        }
        graph_.memory.insert(graph_.memory.end(), partition.memory.begin(), partition.memory.end());
    }

    SourceGraph& graph_;
    const InnerPartitions& inner_;
    bool is_body_;
    std::unordered_map<std::string, std::uint32_t> known_{{"", NPU_NO_TENSOR}};
};

SourceGraph::SourceGraph(const OrtGraph* graph, const InnerPartitions& inner,
                         kit::KernelFiles files)
    : opset(opset_of(graph)), kernels(std::move(files)) {
    if (const auto* parent = get<const OrtNode*>(api().Graph_GetParentNode, graph)) {
        parent_type = get<const char*>(api().Node_GetOperatorType, parent);
    }
    Reader(*this, inner, false).read(graph);
}

Names input_names(const OrtNode* node) {
    return names_of(inputs_of(node));
}

Names output_names(const OrtNode* node) {
    return names_of(outputs_of(node));
}

}  // namespace npu::ort
