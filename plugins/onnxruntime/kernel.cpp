// SPDX-License-Identifier: MIT
#include "plugins/onnxruntime/kernel.hpp"

#include <algorithm>

namespace npu::ort {
namespace {

using Clock = std::chrono::steady_clock;
using Role = ModelWriter::Role;

// Each has its own copy of the weights.
constexpr std::size_t kMaxVariants = 8;
// The importer computes values of up to 4,096 elements, which may be int64.
constexpr std::size_t kMaxShapeBytes = 4096 * sizeof(std::int64_t);

std::size_t slot_of(const Names& names, const std::string& name) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) {
        throw std::runtime_error("the partition does not have its tensor '" + name + "'");
    }
    return found - names.begin();
}

std::string describe(const Shape& shape) {
    std::string text;
    for (const std::int64_t extent : shape) {
        text += (text.empty() ? "" : ", ") + std::to_string(extent);
    }
    return "[" + text + "]";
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

// An estimate, which spares copying the weights each time that the model outgrows its room.
std::size_t room_for(const std::vector<TensorView>& weights) {
    std::size_t size = 64 << 10;
    for (const TensorView& weight : weights) {
        size += weight.bytes.size() + 512;
    }
    return size;
}

// An EPContext model may have been paired with the wrong program.
void check_match(const Tensor& own, const TensorView& given) {
    if (onnx_type(own.type) != given.type || own.shape != given.shape ||
        own.size != given.bytes.size()) {
        throw std::runtime_error("the program's tensor '" + own.name + "' of shape " +
                                 describe(own.shape) + " differs in type or shape from the " +
                                 "model's, of shape " + describe(given.shape));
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
    ModelWriter& model = model_.emplace(graph.opset);
    for (const SourceNode& node : graph.nodes) {
        model.add_node(node, node.name);
    }
    const Names slots = input_names(fused);
    std::vector<TensorView> declared;
    std::vector<TensorView> weights;
    for (const auto& [tensor, value] : graph.values) {
        if (value.constant != nullptr) {
            weights.push_back(view_of(value.constant));
            weights_.emplace_back(tensor, slot_of(slots, tensor), weights.back());
        } else if (!value.writer) {
            inputs_.push_back({tensor, slot_of(slots, tensor), shape_values.contains(tensor)});
            const auto is_free = [](std::int64_t extent) { return extent < 0; };
            if (value.shape && std::ranges::none_of(*value.shape, is_free) &&
                !inputs_.back().may_be_shape) {
                declared.push_back({value.type, *value.shape});
            }
        }
    }
    for (const std::string& output : output_names(fused)) {
        model.declare(Role::Output, output, graph.values.at(output).type, {});
        output_slots_.push_back(output_slots_.size());
    }
    // Nodes whose results nothing reads leave a partition with no outputs, and no work.
    if (output_slots_.empty() || declared.size() < inputs_.size()) {
        return;
    }
    const Program program = compile(declared, weights);
    install(key_of(declared), program);
    if (session.settings.write_context) {
        compiled_ = {program.save(), {}};
        for (const Input& input : inputs_) {
            compiled_->inputs.push_back(input.name);
        }
    }
}

Kernel::Kernel(Session& session, std::string name, const Program& program,
               const SourceNode& context, const OrtNode* fused)
    : Kernel(session, std::move(name)) {
    if (program.inputs().size() != context.inputs.size() ||
        program.outputs().size() != context.outputs.size()) {
        throw std::runtime_error("the program of node '" + context.name +
                                 "' has other inputs or outputs than the node");
    }
    for (const std::string& input : context.inputs) {
        inputs_.push_back({input, slot_of(input_names(fused), input)});
    }
    for (const std::string& output : context.outputs) {
        output_slots_.push_back(slot_of(output_names(fused), output));
    }
    install("", program);
}

bool Kernel::is_compiled_in(const Input& input, const TensorView& tensor) {
    return input.may_be_shape && tensor.bytes.size() <= kMaxShapeBytes;
}

std::string Kernel::key_of(const std::vector<TensorView>& inputs) const {
    std::string key;
    for (std::size_t i = 0; model_ && i < inputs.size(); ++i) {
        key += describe(inputs[i].shape);
        key += is_compiled_in(inputs_[i], inputs[i]) ? inputs[i].bytes : "";
    }
    return key;
}

Program Kernel::compile(const std::vector<TensorView>& inputs,
                        const std::vector<TensorView>& weights) {
    const Clock::time_point start = Clock::now();
    ModelWriter model = *model_;
    model.reserve(model.bytes().size() + room_for(weights));
    for (std::size_t i = 0; i < weights.size(); ++i) {
        model.add_initializer(weights_[i].name(), weights[i]);
    }
    std::string shapes;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        if (is_compiled_in(inputs_[i], inputs[i])) {
            model.add_initializer(inputs_[i].name, inputs[i]);
        } else {
            model.declare(Role::Input, inputs_[i].name, inputs[i].type, inputs[i].shape);
        }
        shapes += (i == 0 ? " for " : ", ") + inputs_[i].name + describe(inputs[i].shape);
    }
    try {
        Program program(model.bytes(), session_.device, session_.settings.compiler);
        session_.report(name_ + ": compiled" + shapes + " in " + time_since(start));
        return program;
    } catch (const Error& error) {
        throw std::runtime_error("cannot compile " + name_ + shapes + ": " + error.what());
    }
}

void Kernel::install(std::string key, const Program& program) {
    if (variants_.size() == kMaxVariants) {
        variants_.pop_back();
    }
    Variant variant{std::move(key), Executable(session_.device, program), program.inputs(),
                    program.outputs()};
    for (const auto* tensors : {&variant.inputs, &variant.outputs}) {
        for (const Tensor& tensor : *tensors) {
            variant.buffers.emplace_back(session_.device, tensor.size);
        }
    }
    variants_.push_front(std::move(variant));
}

const Kernel::Variant& Kernel::variant_for(const std::vector<TensorView>& inputs,
                                           const OrtKernelContext* context) {
    for (Weight& weight : weights_) {
        if (weight.has_changed(context)) {
            variants_.clear();
        }
    }
    std::string key = key_of(inputs);
    if (const auto found = std::ranges::find(variants_, key, &Variant::key);
        found != variants_.end()) {
        variants_.splice(variants_.begin(), variants_, found);
    } else {
        std::vector<TensorView> weights;
        weights.reserve(weights_.size());
        for (const Weight& weight : weights_) {
            weights.push_back(weight.value_in(context));
        }
        install(std::move(key), compile(inputs, weights));
    }
    return variants_.front();
}

void Kernel::run(OrtKernelContext* context) {
    if (output_slots_.empty()) {
        return;
    }
    std::vector<TensorView> inputs;
    inputs.reserve(inputs_.size());
    for (const Input& input : inputs_) {
        inputs.push_back(
            view_of(get<const OrtValue*>(api().KernelContext_GetInput, context, input.slot)));
    }
    // In a forked child, the lock may be held for good, and the buffers are still the parent's.
    session_.device.check();
    const std::scoped_lock lock(session_.running);
    const Variant& variant = variant_for(inputs, context);
    const Clock::time_point start = Clock::now();
    std::size_t next = 0;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        if (!is_compiled_in(inputs_[i], inputs[i])) {
            check_match(variant.inputs[next], inputs[i]);
            std::copy_n(inputs[i].bytes.data(), inputs[i].bytes.size(),
                        variant.buffers[next++].map<char>().data());
        }
    }
    const std::vector<npu_binding> bindings(variant.buffers.begin(), variant.buffers.end());
    variant.executable.run(session_.queue, bindings).wait();
    for (std::size_t i = 0; i < variant.outputs.size(); ++i) {
        const Tensor& output = variant.outputs[i];
        auto* value = get<OrtValue*>(api().KernelContext_GetOutput, context, output_slots_[i],
                                     output.shape.data(), output.shape.size());
        check_match(output, view_of(value));
        std::copy_n(variant.buffers[next++].map<char>().data(), output.size,
                    static_cast<char*>(get<void*>(api().GetTensorMutableData, value)));
    }
    if (session_.settings.verbose) {
        const npu_counters total = session_.device.counters();
        session_.report(name_ + ": ran in " + time_since(start) + "; so far " +
                        std::to_string(total.jobs) + " jobs, " + std::to_string(total.macs) +
                        " MACs, " + std::to_string(total.modelled_cycles) + " modelled cycles");
    }
}

}  // namespace npu::ort
