// SPDX-License-Identifier: MIT
#include <fmt/ranges.h>

#include "umd/api/beside.hpp"
#include "umd/api/boundary.hpp"
#include "umd/api/model_handles.hpp"
#include "umd/common/os.hpp"
#include "umd/graph/operator.hpp"
#include "umd/import/foreign.hpp"

namespace npu::umd {

npu_tensor to_description(const TensorInfo& info) {
    const auto data_or_null = [](const auto& list) { return list.empty() ? nullptr : list.data(); };
    return {.role = static_cast<npu_role>(info.role),
            .name = info.name.c_str(),
            .type = static_cast<npu_dtype>(info.type),
            .rank = static_cast<std::uint32_t>(info.shape.size()),
            .shape = info.shape.data(),
            .strides = data_or_null(info.strides),
            .scale_count = static_cast<std::uint32_t>(info.quantization.scales.size()),
            .scale_axis = static_cast<std::uint32_t>(info.quantization.axis),
            .scales = data_or_null(info.quantization.scales),
            .zero_points = data_or_null(info.quantization.zero_points),
            .size = static_cast<std::uint64_t>(info.byte_size())};
}

AttributeValue to_value(const npu_attribute& attribute) {
    const auto* integers = static_cast<const std::int64_t*>(attribute.value);
    switch (attribute.type) {
    case NPU_ATTRIBUTE_INT: return *required(integers, "value");
    case NPU_ATTRIBUTE_INTS: return vector_of(integers, attribute.count, "value");
    case NPU_ATTRIBUTE_FLOAT:
        return *required(static_cast<const double*>(attribute.value), "value");
    case NPU_ATTRIBUTE_STRING: {
        const auto text =
            array_of(static_cast<const char*>(attribute.value), attribute.count, "value");
        return std::string(text.begin(), text.end());
    }
    default: fail(ErrorKind::InvalidArgument, "attribute '{}' has an unknown type", attribute.name);
    }
}

SharedBytes copy_of(std::span<const std::byte> bytes) {
    return SharedBytes::own({bytes.begin(), bytes.end()});
}

SharedBytes contents_of(const char* path) {
    refuse_tensorflow_folder(required(path, "path"));
    return SharedBytes::own(read_file(path));
}

Options options_for_file(const char* path, const char* const* options) {
    Options parsed = parse_options(options);
    parsed.import.read_beside = [path](const std::string& name) { return read_beside(path, name); };
    return parsed;
}

}  // namespace npu::umd

using namespace npu::umd;

namespace {

Tensor to_tensor(const npu_tensor& given) {
    if (given.role > NPU_ROLE_VARIABLE || given.type > UINT8_MAX) {
        fail(ErrorKind::InvalidArgument, "the tensor has an unknown role or type");
    }
    if (given.rank > kMaxRank) {
        fail(ErrorKind::Unsupported, "the tensor has {} dimensions, and the limit is {}",
             given.rank, kMaxRank);
    }
    Tensor tensor;
    tensor.name = given.name != nullptr ? given.name : "";
    tensor.role = static_cast<TensorRole>(given.role);
    tensor.type = static_cast<DataType>(given.type);
    tensor.shape = vector_of(given.shape, given.rank, "shape");
    if (given.strides != nullptr) {
        tensor.strides = vector_of(given.strides, given.rank, "strides");
    }
    Quantization& quantization = tensor.quantization;
    quantization.scales = vector_of(given.scales, given.scale_count, "scales");
    quantization.zero_points = given.zero_points != nullptr
                                   ? vector_of(given.zero_points, given.scale_count, "zero_points")
                                   : std::vector<std::int32_t>(given.scale_count);
    quantization.axis = static_cast<std::int32_t>(given.scale_axis);
    if (tensor.is_constant()) {
        tensor.data = copy_of(bytes_of(given.data, given.size));
    }
    return tensor;
}

std::vector<TensorId> to_ids(std::span<const std::uint32_t> ids) {
    static_assert(static_cast<TensorId>(NPU_NO_TENSOR) == kNoTensor);
    return {ids.begin(), ids.end()};
}

Node to_node(const npu_node& given) {
    Node node{.kind = required(given.kind, "kind"),
              .name = given.name != nullptr ? given.name : "",
              .inputs = to_ids(array_of(given.inputs, given.input_count, "inputs")),
              .outputs = to_ids(array_of(given.outputs, given.output_count, "outputs"))};
    for (const auto& attribute : array_of(given.attributes, given.attribute_count, "attributes")) {
        const std::string_view name = required(attribute.name, "name");
        node.attributes.set(name, to_value(attribute));
    }
    return node;
}

TensorId existing(const Graph& graph, std::uint32_t id) {
    expect(id < graph.tensors.size(), "there is no tensor {}: the graph has {}", id,
           graph.tensors.size());
    return static_cast<TensorId>(id);
}

std::string description_of(const Operator& op) {
    std::vector<std::string> attributes;
    for (const AttributeSpec& spec : op.attributes) {
        const std::string choices = fmt::format(" ({})", fmt::join(spec.choices, ", "));
        attributes.push_back(fmt::format("`{}`{}", spec.name, spec.choices.empty() ? "" : choices));
    }
    return attributes.empty()
               ? std::string(op.description)
               : fmt::format("{} Attributes: {}.", op.description, fmt::join(attributes, ", "));
}

}  // namespace

npu_status npu_list_operators(npu_operator_fn visit, void* context) {
    return guarded([&] {
        required(visit, "visit");
        for (const auto& [kind, op] : operators()) {
            std::string rules =
                op.expand != nullptr ? "Those of the operators that it becomes.\n" : "";
            for (const Constraint& constraint : op.constraints) {
                rules += fmt::format("{}\n", constraint.rule);
            }
            const std::string name(kind);
            const std::string description = description_of(op);
            const npu_operator entry{sizeof(npu_operator), NPU_LOCATION_DEVICE, name.c_str(),
                                     description.c_str(), rules.c_str()};
            visit(context, &entry);
        }
    });
}

npu_status npu_graph_create(npu_graph** graph) {
    return guarded([&] {
        required(graph, "graph");
        *graph = new npu_graph;
    });
}

npu_status npu_graph_load(const void* data, size_t size, const char* const* options,
                          npu_graph** graph) {
    return guarded([&] {
        required(graph, "graph");
        *graph = new npu_graph{
            import_model(copy_of(bytes_of(data, size)), parse_options(options).import)};
    });
}

npu_status npu_graph_load_file(const char* path, const char* const* options, npu_graph** graph) {
    return guarded([&] {
        required(graph, "graph");
        const Options parsed = options_for_file(path, options);
        const SharedBytes image = contents_of(path);
        *graph =
            new npu_graph{about_file(path, [&] { return import_model(image, parsed.import); })};
    });
}

void npu_graph_release(npu_graph* graph) {
    delete graph;
}

npu_status npu_graph_add_tensor(npu_graph* graph, const npu_tensor* tensor, uint32_t* id) {
    return guarded([&] {
        required(id, "id");
        *id =
            required(graph, "graph")->builder.add_tensor(to_tensor(copy_in(tensor, "tensor"))).id();
    });
}

npu_status npu_graph_add_node(npu_graph* graph, const npu_node* node) {
    return guarded(
        [&] { required(graph, "graph")->builder.add_node(to_node(copy_in(node, "node"))); });
}

npu_status npu_graph_apply(npu_graph* graph, const npu_node* node, const npu_tensor* like,
                           npu_results* results) {
    return guarded([&] {
        Builder& builder = required(graph, "graph")->builder;
        declared_size(results, "results");
        Node given = to_node(copy_in(node, "node"));
        expect(given.outputs.empty(), "the node lists outputs, which this call would make");
        for (const TensorId id : given.inputs) {
            if (id != kNoTensor) {
                existing(graph->graph, id);
            }
        }
        std::vector<Encoding> encodings;
        if (like != nullptr) {
            npu_tensor description = copy_in(like, "like");
            description.role = NPU_ROLE_INTERMEDIATE;
            encodings.push_back(to_tensor(description).encoding());
        }

        builder.set_name(given.name);
        npu_results made{};
        try {
            for (const Value& value : builder.add(given.kind, builder.inputs_of(given),
                                                  std::move(given.attributes), encodings)) {
                expect(made.count < NPU_MAX_RESULTS,
                       "it has more than {} outputs, so add it with npu_graph_add_node()",
                       NPU_MAX_RESULTS);
                made.ids[made.count++] = value.id();
            }
        } catch (const Error& error) {
            fail(error.kind(), "{}: {}", given.kind, error.what());
        }
        copy_out(made, results, "results");
    });
}

npu_status npu_graph_add_output(npu_graph* graph, uint32_t id, const char* name,
                                const int64_t* strides) {
    return guarded([&] {
        Builder& builder = required(graph, "graph")->builder;
        const Value value(builder, existing(graph->graph, id));
        builder.add_output(value, name != nullptr ? name : "",
                           vector_of(strides, strides != nullptr ? value.rank() : 0, "strides"));
    });
}

npu_status npu_graph_get_tensor(const npu_graph* graph, uint32_t id, npu_tensor* tensor) {
    return guarded([&] {
        const Graph& own = required(graph, "graph")->graph;
        const Tensor& found = own.tensor(existing(own, id));
        npu_tensor description = to_description(found);
        description.data = found.is_constant() ? found.data.bytes.data() : nullptr;
        copy_out(description, tensor, "tensor");
    });
}

npu_status npu_graph_may_fail(const npu_graph* graph, int* may_fail) {
    return guarded(
        [&] { *required(may_fail, "may_fail") = required(graph, "graph")->builder.may_fail(); });
}

npu_status npu_graph_check(const npu_graph* graph, npu_placement_fn visit, void* context) {
    return guarded([&] {
        const Graph& own = required(graph, "graph")->graph;
        required(visit, "visit");
        std::uint32_t index = 0;
        for (const Node& node : own.nodes) {
            const Support support = check_support(own, node);
            const auto placement =
                to_placement(support.placement, node.kind, node.name, support.reason);
            visit(context, index++, &placement);
        }
    });
}
