// SPDX-License-Identifier: MIT
#include "plugins/onnxruntime/kernel.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "plugins/kit/report.hpp"

namespace npu::ort {
namespace {

// The importer computes values of up to 4,096 elements, which may be int64.
constexpr std::size_t kMaxShapeBytes = 4096 * sizeof(std::int64_t);

std::size_t slot_of(const Names& names, const std::string& name) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) {
        throw std::runtime_error("the partition does not have its tensor '" + name + "'");
    }
    return found - names.begin();
}

void append(std::string& text, std::span<const std::byte> bytes) {
    text.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

ONNXTensorElementDataType onnx_type(npu_dtype type) {
    switch (type) {
    case NPU_DTYPE_BOOL: return ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL;
    case NPU_DTYPE_UINT8: return ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8;
    case NPU_DTYPE_INT8: return ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8;
    case NPU_DTYPE_UINT16: return ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16;
    case NPU_DTYPE_INT16: return ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16;
    case NPU_DTYPE_UINT32: return ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32;
    case NPU_DTYPE_INT32: return ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32;
    case NPU_DTYPE_INT64: return ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64;
    case NPU_DTYPE_FLOAT16: return ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16;
    case NPU_DTYPE_BFLOAT16: return ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16;
    case NPU_DTYPE_FLOAT32: return ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
    default: return ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
    }
}

// An EPContext model may have been paired with the wrong program.
void check_match(const Tensor& own, const SourceTensor& given) {
    if (onnx_type(own.type) != given.type || own.shape != given.shape ||
        own.size != given.data.size()) {
        throw std::runtime_error(
            fmt::format("the program's tensor '{}' of shape {} differs in "
                        "type or shape from the model's, of shape {}",
                        own.name, own.shape, given.shape.value()));
    }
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
    std::vector<SourceTensor> declared;
    for (std::uint32_t id = 0; id < graph.values.size(); ++id) {
        const SourceValue& value = graph.values[id];
        if (value.is_constant()) {
            weights_.emplace_back(id, slot_of(slots, value.name), value);
        } else if (value.is_input()) {
            inputs.push_back(id);
            inputs_.push_back(
                {value.name, slot_of(slots, value.name), id, shape_values.contains(value.name)});
            const auto is_free = [](std::int64_t extent) { return extent < 0; };
            if (value.shape && std::ranges::none_of(*value.shape, is_free) &&
                !inputs_.back().may_be_shape) {
                declared.push_back(value);
            }
        } else if (std::ranges::count(results, value.name) != 0) {
            outputs[slot_of(results, value.name)] = id;
            output_slots_.push_back(output_slots_.size());
        }
    }
    source_.emplace(graph.source()).set_interface(inputs, outputs);

    // Nodes whose results nothing reads leave a partition with no outputs, and no work.
    if (outputs.empty() || declared.size() < inputs_.size()) {
        return;
    }
    const Program program = compile(declared);
    programs_.get(key_of(declared), [&] { return load(program); });
    if (session.settings.write_context) {
        compiled_ = {program.save(), {}};
        for (const Input& input : inputs_) {
            compiled_->inputs.push_back(input.name);
        }
    }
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
    if (program.inputs().size() != inputs_.size() ||
        program.outputs().size() != output_slots_.size()) {
        throw std::runtime_error(
            fmt::format("the program of node '{}' has other inputs or outputs than the node",
                        get<const char*>(api().Node_GetName, context)));
    }
    programs_.get("", [&] { return load(program); });
}

bool Kernel::is_compiled_in(const Input& input, const SourceTensor& tensor) {
    return input.may_be_shape && tensor.data.size() <= kMaxShapeBytes;
}

std::string Kernel::key_of(const std::vector<SourceTensor>& inputs) const {
    std::string key;
    for (std::size_t i = 0; source_ && i < inputs.size(); ++i) {
        const Shape& shape = inputs[i].shape.value();
        key += std::to_string(shape.size()) + ':';
        append(key, std::as_bytes(std::span(shape)));
        if (is_compiled_in(inputs_[i], inputs[i])) {
            append(key, inputs[i].data);
        }
    }
    return key;
}

Program Kernel::compile(const std::vector<SourceTensor>& inputs) {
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
    try {
        Program program = source.compile(session_.client.device, session_.settings.compiler);
        session_.report(
            fmt::format("{}: compiled{} in {:.2f} ms", name_, shapes, time.milliseconds()));
        return program;
    } catch (const Error& error) {
        throw std::runtime_error("cannot compile " + name_ + shapes + ": " + error.what());
    }
}

kit::Loaded Kernel::load(const Program& program) const {
    return {session_.client.device.get(), program};
}

std::shared_ptr<const kit::Loaded> Kernel::program_for(const std::vector<SourceTensor>& inputs,
                                                       const OrtKernelContext* context) {
    for (Weight& weight : weights_) {
        if (weight.has_changed(context)) {
            programs_.clear();
        }
    }
    return programs_.get(key_of(inputs), [&] {
        for (const Weight& weight : weights_) {
            weight.describe(source_.value(), context);
        }
        return load(compile(inputs));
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
    std::size_t next = 0;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        if (!is_compiled_in(inputs_[i], inputs[i])) {
            check_match(program->tensors().at(next), inputs[i]);
            std::copy_n(inputs[i].data.data(), inputs[i].data.size(),
                        program->memory(next++).data());
        }
    }
    session_.client.queue.run(*program, turn);
    for (const std::size_t slot : output_slots_) {
        const Tensor& output = program->tensors().at(next);
        auto* value = get<OrtValue*>(api().KernelContext_GetOutput, context, slot,
                                     output.shape.data(), output.shape.size());
        check_match(output, view_of(value));
        std::copy_n(program->memory(next++).data(), output.size,
                    static_cast<std::byte*>(get<void*>(api().GetTensorMutableData, value)));
    }

    if (session_.settings.verbose) {
        const npu_counters total = session_.client.device.counters();
        kit::say(fmt::format("{}: ran in {:.2f} ms; so far {} jobs, {} MACs, {} modelled cycles",
                             name_, time.milliseconds(), total.jobs, total.macs,
                             total.modelled_cycles));
    }
}

}  // namespace npu::ort
