// SPDX-License-Identifier: MIT
#include "plugins/onnxruntime/provider.hpp"

#include <algorithm>

#include "plugins/onnxruntime/context_model.hpp"
#include "plugins/onnxruntime/partitions.hpp"

namespace npu::ort {
namespace {

std::string describe(const SourceNode& node) {
    const bool is_nameless = node.op.name.empty() && !node.op.outputs.empty();
    return node.type + " '" + (is_nameless ? output_names(node.handle)[0] : node.op.name) + "'";
}

// The same in every graph that shows the node.
std::string key_of(const SourceGraph& graph, const SourceNode& node) {
    std::string key = node.type;
    for (const std::uint32_t id : node.op.outputs) {
        key += id != NPU_NO_TENSOR ? ' ' + graph.values[id].name : "";
    }
    return key;
}

void fuse(const SourceGraph& graph, const Partition& partition, OrtEpGraphSupportInfo* claims) {
    std::vector<const OrtNode*> nodes;
    for (const std::size_t i : partition) {
        nodes.push_back(graph.nodes[i].handle);
    }
    const OrtNodeFusionOptions options{.ort_version_supported = ORT_API_VERSION,
                                       .drop_constant_initializers = false};
    check(ep_api().EpGraphSupportInfo_AddNodesToFuse(claims, nodes.data(), nodes.size(), &options));
}

}  // namespace

Provider::Provider(const OrtSessionOptions* options) : OrtEp{}, session_(options) {
    ort_version_supported = ORT_API_VERSION;
    GetName = [](const OrtEp*) noexcept { return kProviderName; };
    GetCapability = [](OrtEp* self, const OrtGraph* graph, OrtEpGraphSupportInfo* claims) noexcept {
        return guarded([&] { static_cast<Provider*>(self)->claim(graph, claims); });
    };
    Compile = [](OrtEp* self, const OrtGraph** graphs, const OrtNode** fused, std::size_t count,
                 OrtNodeComputeInfo** kernels, OrtNode** contexts) noexcept {
        return guarded([&] {
            static_cast<Provider*>(self)->compile_all({graphs, count}, fused, kernels, contexts);
        });
    };
    OnRunStart = [](OrtEp* self, const OrtRunOptions*) noexcept {
        return guarded([&] { static_cast<Provider*>(self)->announce_leftovers(); });
    };
    ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo** kernels, std::size_t count) noexcept {
        for (OrtNodeComputeInfo* kernel : std::span(kernels, count)) {
            delete static_cast<Kernel*>(kernel);
        }
    };
}

// Nothing tells a provider that it has been offered a graph for the last time, so this waits for
// the first run, or for the end of a session that never ran. One that forbids the CPU has failed
// instead.
void Provider::announce_leftovers() {
    constexpr std::size_t kKindsNamed = 4;
    if (announced_.test_and_set() || leftovers_.count() == 0 || forbidden_.count() > 0 ||
        !fatal_.empty() || session_.settings.forbids_cpu) {
        return;
    }
    const std::size_t count = leftovers_.count();
    const std::string what = partition_count_ == 0 ? "the whole model runs"
                             : count > 1           ? std::to_string(count) + " nodes run"
                                                   : "1 node runs";
    kit::say(what + " on the CPU (" + leftovers_.kinds(kKindsNamed) +
             "); the provider's option verbose=1 says why");
}

void Provider::note_leftovers(const SourceGraph& graph, const std::vector<std::string>& refusals) {
    leftovers_.clear();
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
        const SourceNode& node = graph.nodes[i];
        if (node.is_taken() ? node.provider == "CPUExecutionProvider" : !refusals[i].empty()) {
            leftovers_.add(node.type, refusals[i]);
        }
    }
}

// With another library's schema, a custom operator may have a kernel for the CPU.
bool Provider::needs_npu(const SourceNode& node) const {
    const Settings& settings = session_.settings;
    return settings.has_schemas && settings.kernel_domains.contains(node.op.domain) &&
           settings.kernels.has(node.type);
}

// Empty unless the node, or one in its bodies, is among `stranded_`.
std::string Provider::stranded_in(const SourceGraph& graph, const SourceNode& node) const {
    if (const auto found = stranded_.find(key_of(graph, node)); found != stranded_.end()) {
        return found->second;
    }
    for (const auto& [name, body] : node.bodies) {
        for (const SourceNode& inner : body->nodes) {
            if (std::string reason = stranded_in(*body, inner); !reason.empty()) {
                return reason;
            }
        }
    }
    return "";
}

// ONNX Runtime expands the refused nodes that are functions of others, and then asks again.
void Provider::claim(const OrtGraph* handle, OrtEpGraphSupportInfo* claims) {
    const SourceGraph graph(handle, inner_, session_.settings.kernels);
    offered_parent_ = graph.parent_type;
    // The node that has this subgraph is offered later. If it is refused, its reason tells of
    // these.
    const bool is_body = is_control_body(graph);
    if (is_body && session_.settings.write_context) {
        return;
    }
    std::vector<std::string> reasons = refusals_of(graph);
    const std::vector<Awaited> awaited = let_wait(
        graph, reasons, [this](const SourceNode& node) { return needs_npu(node); },
        session_.settings.write_context);
    shape_values_.merge(shape_values(graph, reasons));
    std::vector<Partition> groups = partitions(graph, reasons, awaited);

    forbidden_.clear();
    fatal_.clear();
    Partition blamed;
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
        const SourceNode& node = graph.nodes[i];
        if (node.is_taken()) {
            continue;
        }
        if (is_own_context(node)) {
            groups.push_back({i});
            reasons[i].clear();
        }
        for (const std::uint32_t id : awaited[i].values) {
            awaited_[key_of(graph, node)].insert(graph.values[id].name);
        }
        const std::string label = describe(node);
        session_.report("node " + label +
                        (reasons[i].empty() ? ": device" : ": refused: " + reasons[i]));
        if (session_.settings.strict && !is_body && !reasons[i].empty()) {
            forbidden_.add(node.type, reasons[i], label);
            blamed = {i};
        }
        if (!reasons[i].empty() && needs_npu(node)) {
            stranded_[key_of(graph, node)] =
                "the custom operator " + label + " runs only on the NPU, but " + reasons[i];
        }
        if (!reasons[i].empty() && !is_body && fatal_.empty()) {
            fatal_ = stranded_in(graph, node);
            blamed = fatal_.empty() ? blamed : Partition{i};
        }
    }
    // A subgraph's node, such as If, is itself among its parent's leftovers.
    if (graph.parent_type.empty()) {
        note_leftovers(graph, reasons);
        session_.ranges.name_extents(graph);
    }

    // An error from here would only be logged, so the provider takes a node and fails to compile
    // it.
    if (!blamed.empty()) {
        groups = {blamed};
    }
    for (const Partition& group : groups) {
        fuse(graph, group, claims);
    }
}

// The inputs for whose contents a partition is compiled.
std::set<std::string> Provider::compiled_in(const SourceGraph& partition) const {
    std::set<std::string> names;
    for (const SourceValue& value : partition.values) {
        if (value.is_input() && shape_values_.contains(value.name)) {
            names.insert(value.name);
        }
    }
    for (const SourceNode& node : partition.nodes) {
        if (const auto found = awaited_.find(key_of(partition, node)); found != awaited_.end()) {
            names.insert(found->second.begin(), found->second.end());
        }
    }
    return names;
}

std::unique_ptr<Kernel> Provider::compile(const OrtGraph* handle, const OrtNode* fused,
                                          Owned<OrtNode>& context) {
    const auto own = std::make_shared<SourceGraph>(handle, inner_, session_.settings.kernels);
    SourceGraph& graph = *own;
    graph.parent_type = offered_parent_;
    if (!graph.parent_type.empty()) {
        inner_[get<const char*>(api().Node_GetOperatorType, fused)] = own;
    }
    const std::string name = "partition " + std::to_string(partition_count_++);
    const char* path = get<const char*>(api().Graph_GetModelPath, handle);
    const std::string model_path = path != nullptr ? path : "";
    if (const SourceNode& first = graph.nodes.at(0); is_own_context(first)) {
        if (session_.settings.write_context) {
            throw std::runtime_error("the model is already compiled; unset ep.context_enable");
        }
        session_.report(name + ": precompiled");
        return std::make_unique<Kernel>(session_, name, read_context(session_, first, model_path),
                                        first.handle, fused);
    }
    session_.report(name + ": " + std::to_string(graph.nodes.size()) + " nodes");
    auto kernel = std::make_unique<Kernel>(session_, name, graph, fused, compiled_in(graph));
    if (session_.settings.write_context) {
        const std::optional<Kernel::Compiled> compiled = kernel->take_compiled();
        if (!compiled) {
            throw std::runtime_error("an EPContext model needs shapes or their ranges, which " +
                                     name +
                                     " lacks; give the provider's option input_shape, such as "
                                     "ids=1x1..512, or fix the free "
                                     "dimensions with add_free_dimension_override_by_name(), and "
                                     "leave graph optimisation on");
        }
        context = write_context(session_, *compiled, fused, model_path);
    }
    return kernel;
}

// Nothing is handed over until all have compiled.
void Provider::compile_all(std::span<const OrtGraph*> graphs, const OrtNode** fused,
                           OrtNodeComputeInfo** kernels, OrtNode** contexts) {
    if (!fatal_.empty()) {
        throw std::runtime_error(fatal_);
    }
    forbidden_.forbid();
    std::vector<std::unique_ptr<Kernel>> made;
    std::vector<Owned<OrtNode>> written;
    made.reserve(graphs.size());
    for (std::size_t i = 0; i < graphs.size(); ++i) {
        made.push_back(
            compile(graphs[i], fused[i], written.emplace_back(nullptr, api().ReleaseNode)));
    }
    for (std::size_t i = 0; i < graphs.size(); ++i) {
        kernels[i] = made[i].release();
        if (written[i]) {
            contexts[i] = written[i].release();
        }
    }
}

}  // namespace npu::ort
