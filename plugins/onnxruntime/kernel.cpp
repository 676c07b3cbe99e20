// SPDX-License-Identifier: MIT
#include "plugins/onnxruntime/kernel.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "plugins/kit/report.hpp"
#include "plugins/onnxruntime/operands.hpp"

namespace npu::ort {
namespace {

// The importer computes values of up to 4,096 elements, which may be int64.
constexpr std::size_t kMaxShapeBytes = 4096 * sizeof(std::int64_t);

bool is_free(std::int64_t extent) {
    return extent < 0;
}

std::size_t slot_of(const Names& names, const std::string& name) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) {
        throw std::runtime_error("the partition does not have its tensor '" + name + "'");
    }
    return found - names.begin();
}

kit::Shapes shapes_of(const std::vector<SourceTensor>& tensors) {
    kit::Shapes shapes;
    shapes.reserve(tensors.size());
    for (const SourceTensor& tensor : tensors) {
        shapes.push_back(tensor.shape.value());
    }
    return shapes;
}

}  // namespace

Kernel::Kernel(Session& session, std::string name)
    : OrtNodeComputeInfo{}, session_(session), name_(std::move(name)) {
    ort_version_supported = ORT_API_VERSION;
    CreateState = [](OrtNodeComputeInfo*, OrtNodeComputeContext*, void** state) -> OrtStatus* {
        *state = nullptr;
        return nullptr;
    };
    Compute = [](OrtNodeComputeInfo* self, void*, OrtKernelContext* context) {
        return guarded([&] { static_cast<Kernel*>(self)->run(context); });
    };
    ReleaseState = [](OrtNodeComputeInfo*, void*) {};
}

Kernel::Kernel(Session& session, std::string name, const SourceGraph& graph, const OrtNode* fused,
               const std::set<std::string>& shape_values)
    : Kernel(session, std::move(name)) {
    const Names slots = input_names(fused);
    const Names results = output_names(fused);
    Ids inputs;
    Ids outputs(results.size());
    std::vector<SourceTensor> least;  // the inputs that need no run to describe them
    for (std::uint32_t id = 0; id < graph.values.size(); ++id) {
        const SourceValue& value = graph.values[id];
        if (value.is_constant()) {
            weights_.emplace_back(id, slot_of(slots, value.name), value);
        } else if (value.is_input()) {
            inputs.push_back(id);
            inputs_.push_back(
                {value.name, slot_of(slots, value.name), id, shape_values.contains(value.name)});
            if (value.shape && !inputs_.back().may_be_shape) {
                has_free_shapes_ |= std::ranges::any_of(*value.shape, is_free);
                std::ranges::replace_if(least.emplace_back(value).shape.value(), is_free, 1);
            }
        } else if (std::ranges::count(results, value.name) != 0) {
            outputs[slot_of(results, value.name)] = id;
            output_slots_.push_back(output_slots_.size());
        }
    }
    source_.emplace(graph.source()).set_interface(inputs, outputs);
    source_memory_ = graph.memory;
    has_free_shapes_ |= least.size() < inputs_.size();
    // Nodes whose results nothing reads leave a partition with no outputs, and no work.
    if (outputs.empty() || !graph.parent_type.empty()) {
        return;
    }
    if (session.settings.write_context) {
        compile_context(graph);
    }
    if (!has_free_shapes_) {
        programs_.get(key_of(least), [&] { return compile(least, {}); });
    } else if (least.size() == inputs_.size() && !weights_.empty()) {
        load_weights(least);
    }
}

// A program for any shape brings the weights that all will share, so the first run need not wait
// for them. The smallest is the quickest to compile.
void Kernel::load_weights(const std::vector<SourceTensor>& least) {
    try {
        programs_.get(key_of(least), [&] { return compile(least, {"share_weights=on"}); });
    } catch (const std::runtime_error& error) {
        // The model need not work at that shape, and a run reports any error that is real.
        session_.report(fmt::format("the first run will load the weights: {}", error.what()));
    }
}

void Kernel::compile_context(const SourceGraph& graph) {
    Options options;
    Names names;
    for (const Input& input : inputs_) {
        const std::optional<std::string> shape = session_.ranges.shape_of(graph.values[input.id]);
        if (!shape || input.may_be_shape) {
            return;
        }
        options.push_back(fmt::format("input_shape={}={}", input.name, *shape));
        names.push_back(input.name);
    }
    compiled_ = {compile({}, options).save(), names};
}

Kernel::Kernel(Session& session, std::string name, const Program& program, const OrtNode* context,
               const OrtNode* fused)
    : Kernel(session, std::move(name)) {
    for (const std::string& input : input_names(context)) {
        inputs_.push_back({input, slot_of(input_names(fused), input)});
    }
    for (const std::string& output : output_names(context)) {
        output_slots_.push_back(slot_of(output_names(fused), output));
    }
    const std::vector<Tensor> outputs = program.outputs();
    const auto results = std::ranges::count(outputs, -1, &Tensor::counted_by);
    // Each of the other outputs has a count beside it.
    if (program.inputs().size() != inputs_.size() || results != std::ssize(output_slots_)) {
        throw std::runtime_error(
            fmt::format("the program of node '{}' has other inputs or outputs than the node",
                        get<const char*>(api().Node_GetName, context)));
    }
    precompiled_.emplace(session.client.device.get(), program);
}

bool Kernel::is_compiled_in(const Input& input, const SourceTensor& tensor) {
    return input.may_be_shape && tensor.data.size() <= kMaxShapeBytes;
}

std::string Kernel::key_of(const std::vector<SourceTensor>& inputs) const {
    std::string key = kit::key_of(shapes_of(inputs));
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        if (is_compiled_in(inputs_[i], inputs[i])) {
            key.append(reinterpret_cast<const char*>(inputs[i].data.data()), inputs[i].data.size());
        }
    }
    return key;
}

Program Kernel::compile(const std::vector<SourceTensor>& inputs, Options options) {
    const kit::Stopwatch time;
    Source& source = source_.value();
    std::string shapes;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        SourceTensor tensor = inputs[i];
        tensor.name = inputs_[i].name;
        if (!is_compiled_in(inputs_[i], tensor)) {
            tensor.role = NPU_ROLE_INTERMEDIATE;
            tensor.data = {};
        }
        source.set_tensor(inputs_[i].id, tensor);
        shapes += fmt::format("{}{}{}", i == 0 ? " for " : ", ", tensor.name, tensor.shape.value());
    }
    options.insert(options.end(), session_.settings.compiler.begin(),
                   session_.settings.compiler.end());
    try {
        Program program = source.compile(session_.client.device, options);
        session_.report(
            fmt::format("{}: compiled{} in {:.2f} ms", name_, shapes, time.milliseconds()));
        return program;
    } catch (const Error& error) {
        throw std::runtime_error("cannot compile " + name_ + shapes + ": " + error.what());
    }
}

std::shared_ptr<const kit::Loaded> Kernel::program_for(const std::vector<SourceTensor>& inputs,
                                                       const OrtKernelContext* context) {
    if (precompiled_) {
        return precompiled_->for_shapes(shapes_of(inputs));
    }
    for (Weight& weight : weights_) {
        if (weight.has_changed(context)) {
            programs_.clear();
        }
    }
    return programs_.get(key_of(inputs), [&] {
        for (Weight& weight : weights_) {
            weight.describe(source_.value(), context);
        }
        return compile(inputs, has_free_shapes_ ? Options{"share_weights=on"} : Options());
    });
}

void Kernel::run(OrtKernelContext* context) {
    if (output_slots_.empty()) {
        return;
    }
    std::vector<SourceTensor> inputs;
    inputs.reserve(inputs_.size());
    for (const Input& input : inputs_) {
        inputs.push_back(
            view_of(get<const OrtValue*>(api().KernelContext_GetInput, context, input.slot)));
    }

    const kit::SharedQueue::Turn turn = session_.client.turn();
    const std::shared_ptr<const kit::Loaded> program = program_for(inputs, context);
    const kit::Stopwatch time;
    Operands operands(session_.client.device, *program, context);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        if (!is_compiled_in(inputs_[i], inputs[i])) {
            operands.add_input(inputs[i]);
        }
    }
    for (const std::size_t slot : output_slots_) {
        operands.add_output(slot);
    }
    session_.client.queue.run(*program, operands.bindings(), turn);
    operands.deliver();
    if (session_.settings.verbose) {
        const npu_counters total = session_.client.device.counters();
        kit::say(fmt::format("{}: ran in {:.2f} ms; so far {} jobs, {} MACs, {} modelled cycles",
                             name_, time.milliseconds(), total.jobs, total.macs,
                             total.modelled_cycles));
    }
}

}  // namespace npu::ort
