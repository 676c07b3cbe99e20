// SPDX-License-Identifier: MIT
#include "umd/compiler/compile.hpp"

#include <algorithm>

#include "umd/common/error.hpp"
#include "umd/compiler/codegen/codegen.hpp"
#include "umd/compiler/detectors.hpp"
#include "umd/compiler/lower/lower.hpp"
#include "umd/compiler/passes/lossy.hpp"
#include "umd/compiler/passes/passes.hpp"
#include "umd/compiler/plan/allocate.hpp"
#include "umd/compiler/plan/launch.hpp"
#include "umd/compiler/plan/passes.hpp"
#include "umd/compiler/plan/protect_inputs.hpp"
#include "umd/compiler/plan/stripe_layers.hpp"

namespace npu::umd {
namespace {

struct GraphPass {
    std::string_view name;
    void (*run)(Rewriter&);
};

// Quantized and half-precision weights must find their layers before they are widened for good.
constexpr GraphPass kGraphPasses[] = {
    {"cancel-transposes", cancel_transposes}, {"merge-duplicates", merge_duplicates},
    {"fold-quantization", fold_quantization}, {"narrow-weights", narrow_weights},
    {"fold-constants", fold_constants},       {"fold-padding", fold_padding},
    {"fold-batch-norm", fold_batch_norm},     {"fold-activations", fold_activations},
};

constexpr std::string_view kFuseKernels = "fuse-kernels";
constexpr std::string_view kReuseMemory = "reuse-memory";
constexpr std::string_view kKeepInSram = "keep-in-sram";
constexpr std::string_view kStripeLayers = "stripe-layers";
constexpr std::string_view kDoubleBuffer = "double-buffer";
constexpr std::string_view kPrefetch = "prefetch";

bool is_on(const CompileOptions& options, std::string_view pass) {
    return !options.disabled_passes.contains(std::string(pass));
}

void check_arguments(const Graph& graph, const Target& target) {
    if (target.sram_bytes < kMinSramBytes) {
        fail(ErrorKind::InvalidArgument, "a device has at least {} bytes of SRAM, not {}",
             kMinSramBytes, target.sram_bytes);
    }
    const std::size_t bound = graph.inputs.size() + graph.outputs.size() + graph.states.size();
    if (bound > NPU_MAX_REGIONS - kFirstTensorRegion) {
        fail(ErrorKind::Unsupported, "the graph has {} inputs, outputs and states; the limit is {}",
             bound, NPU_MAX_REGIONS - kFirstTensorRegion);
    }
}

void require_support(const Node& node, const Support& support) {
    if (support.placement == Placement::Unsupported) {
        fail(ErrorKind::Unsupported, "node {} is not supported: {}", node.name, support.reason);
    }
}

std::vector<Layer> place_nodes(const Graph& graph) {
    std::vector<Layer> layers;
    for (const Node& node : graph.nodes) {
        Support support = check_completed(graph, node);
        require_support(node, support);
        layers.push_back({node.name, node.kind, support.placement, std::move(support.reason)});
    }
    return layers;
}

// All that the passes promise each other.
void verify(const Graph& graph, std::string_view pass) {
    try {
        graph.validate();
        Graph live = graph;
        live.remove_dead_nodes();
        expect(live.nodes.size() == graph.nodes.size(), "it has nodes that nothing needs");
        for (Node& node : live.nodes) {
            const Attributes given = node.attributes;
            require_support(node, settle(live, node));
            expect(node.op->expand == nullptr && node.attributes == given,
                   "node {} is not in its final form", node.name);
        }
    } catch (const Error& error) {
        fail(ErrorKind::Internal, "the graph is broken after {}: {}", pass, error.what());
    }
}

bool is_lossy(const CompileOptions& options) {
    return options.fp16_compute || options.convolution_weights.bits != 0 ||
           options.fully_connected_weights.bits != 0;
}

void optimise(Graph& graph, const CompileOptions& options) {
    if (options.dump) {
        options.dump("input", to_string(graph));
    }
    Rewriter rewriter(graph);
    for (const GraphPass& pass : kGraphPasses) {
        if (!is_on(options, pass.name)) {
            continue;
        }
        const bool keeps_weights = options.share_weights && !is_lossy(options);
        (pass.run == fold_constants && keeps_weights ? fold_constants_but_weights
                                                     : pass.run)(rewriter);
        if (options.dump) {
            options.dump(pass.name, to_string(graph));
        }
        if (options.verify) {
            verify(graph, pass.name);
        }
    }
}

void optimise(Plan& plan, const CompileOptions& options) {
    // The device is far faster than the compiler, and a program that shares its weights is one of
    // many that are compiled as they are needed.
    if (is_on(options, "fold-constants")) {
        fold_constant_kernels(plan, options.share_weights ? 1 << 12 : 1 << 20);
    }
    if (is_on(options, kFuseKernels)) {
        tabulate_chains(plan);
        fuse_kernels(plan);
    }
}

NarrowedWeights reduce_precision(Graph& graph, const CompileOptions& options,
                                 const Detectors& detectors) {
    NarrowedWeights narrowed = shrink_weights(graph, options);
    if (options.fp16_outputs) {
        halve_outputs(graph, detectors.results);
    }
    if (options.fp16_compute) {
        halve_intermediates(graph);
    }
    return narrowed;
}

void report_weights(const Graph& graph, const NarrowedWeights& narrowed,
                    std::vector<Layer>& layers) {
    auto node = graph.nodes.begin();
    for (std::size_t i = 0; i < layers.size(); ++i, ++node) {
        for (TensorId id : node->inputs) {
            if (const auto found = narrowed.find(id); found != narrowed.end()) {
                id = found->second.original;
                layers[i].weight_error = found->second.error;
            }
            if (id != kNoTensor && graph.tensor(id).is_constant()) {
                layers[i].model_weight_bytes += graph.tensor(id).byte_size();
            }
        }
    }
}

bool computes_floats(const Kernel& kernel) {
    if (const auto* indexed = std::get_if<kernel::Indexed>(&kernel.operation)) {
        return indexed->adds && is_float(kernel.output.type);
    }
    if (std::holds_alternative<kernel::Copy>(kernel.operation) ||
        std::holds_alternative<kernel::Fill>(kernel.operation)) {
        return false;
    }
    const kernel::Mac* mac = mac_of(kernel);
    const auto* chain = mac != nullptr && mac->chain
                            ? &*mac->chain
                            : std::get_if<kernel::Elementwise>(&kernel.operation);
    const auto* resize = std::get_if<kernel::Resize>(&kernel.operation);
    return is_float(kernel.output.type) || (chain && is_float(chain->compute_type)) ||
           (resize && resize->mode == NPU_RESIZE_FLOAT) ||
           std::ranges::any_of(kernel.inputs, [](const View& v) { return is_float(v.type); });
}

// A program keeps their files, for the lines of a fault or a profile.
void keep_kernel_files(const Plan& plan, Program& program) {
    std::vector<const KernelFile*> files;
    for (const Kernel& kernel : plan.kernels) {
        if (const auto* launch = std::get_if<kernel::Launch>(&kernel.operation)) {
            const KernelFile* file = &launch->function->file;
            const auto index = std::ranges::find(files, file) - files.begin();
            if (index == std::ssize(files)) {
                files.push_back(file);
                program.kernel_files.push_back(file->elf);
            }
            program.layers[kernel.layer].kernel_file = static_cast<std::int32_t>(index);
        }
    }
    refuse_if(program.first_shared_region() > NPU_MAX_REGIONS, "so many tensors and a kernel");
}

void generate_stream(const Plan& plan, const Allocation& allocation, const Target& target,
                     const CompileOptions& options, Program& program) {
    Emitter emitter(plan,
                    {.sram_bytes = target.sram_bytes,
                     .costs = {target.clock_hz, target.bytes_per_second, target.macs_per_cycle},
                     .least_room = least_staging_bytes(target.sram_bytes),
                     .report_region = program.report_region(),
                     .first_shared_region = program.first_shared_region(),
                     .share_weights = options.share_weights && !options.compress_weights,
                     .compress_weights = options.compress_weights,
                     .double_buffer = is_on(options, kDoubleBuffer),
                     .prefetch = is_on(options, kPrefetch)});
    std::vector<bool> repeats(plan.kernels.size());
    for (const auto& [first, last] : plan.loops()) {
        std::fill_n(repeats.begin() + static_cast<std::ptrdiff_t>(first), last - first, true);
    }
    for (std::size_t i = 0; i < plan.kernels.size(); ++i) {
        const Kernel& kernel = plan.kernels[i];
        Layer& layer = program.layers[kernel.layer];
        emitter.begin(kernel.layer, allocation.sram_top[i], repeats[i]);
        try {
            std::visit([&](const auto& what) { generate(emitter, kernel, what); },
                       kernel.operation);
        } catch (const Error& error) {
            fail(error.kind(), "node {}: {}", layer.name, error.what());
        }
        layer.sram_bytes = std::max<std::uint64_t>(layer.sram_bytes, emitter.usage().sram_bytes);
        layer.scratch_bytes =
            std::max<std::uint64_t>(layer.scratch_bytes, allocation.scratch_top[i]);
        layer.launch_budget = std::max(layer.launch_budget, emitter.usage().launch_budget);
        layer.weight_bytes += emitter.usage().streamed_bytes;
        layer.stored_weight_bytes +=
            layer.model_weight_bytes != 0 ? emitter.usage().stored_bytes : 0;
        program.sram_bytes = std::max<std::uint64_t>(program.sram_bytes, layer.sram_bytes);
        program.features |= computes_floats(kernel) ? NPU_FEATURE_FLOAT : 0;
    }
    program.command_set_version = emitter.command_set();
    program.shared = emitter.take_shared();
    program.stream = emitter.take_stream();
    program.constants = emitter.take_constants();
}

}  // namespace

std::vector<std::string_view> optional_passes() {
    std::vector<std::string_view> names;
    for (const GraphPass& pass : kGraphPasses) {
        names.push_back(pass.name);
    }
    names.insert(names.end(), {kFuseKernels, kReuseMemory, kKeepInSram, kStripeLayers,
                               kDoubleBuffer, kPrefetch});
    return names;
}

Program compile(Graph graph, const Target& target, const CompileOptions& options) {
    check_arguments(graph, target);
    graph.validate();
    graph.remove_dead_nodes();
    for (Node& node : graph.nodes) {
        require_support(node, settle(graph, node));
    }
    const Detectors detectors = find_detectors(graph);
    optimise(graph, options);
    const NarrowedWeights narrowed = reduce_precision(graph, options, detectors);

    Program program{.layers = place_nodes(graph), .detector = detectors.first};
    report_weights(graph, narrowed, program.layers);
    Plan plan = lower(graph);
    for (const auto& [layer, message] : plan.checks) {
        program.layers[layer].check = message;
    }
    optimise(plan, options);
    protect_inputs(plan);
    AllocationOptions memory{.sram_bytes = target.sram_bytes,
                             .keep_in_sram = is_on(options, kKeepInSram),
                             .reuse_memory = is_on(options, kReuseMemory)};
    for (const Kernel& kernel : plan.kernels) {
        memory.least_room = std::max(memory.least_room, smallest_tile_bytes(kernel));
    }
    Allocation allocation = allocate(plan, memory);
    if (is_on(options, kStripeLayers)) {
        stripe_layers(plan, memory, allocation);
    }
    if (options.dump) {
        options.dump("allocate", to_string(plan));
    }

    for (const auto* ids : {&graph.inputs, &graph.outputs, &graph.states}) {
        for (const TensorId id : *ids) {
            program.tensors.push_back(graph.tensor(id));
        }
    }
    keep_kernel_files(plan, program);
    generate_stream(plan, allocation, target, options, program);
    program.scratch_bytes = allocation.scratch_bytes;
    return program;
}

}  // namespace npu::umd
