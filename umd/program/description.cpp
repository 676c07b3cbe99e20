// SPDX-License-Identifier: MIT
#include "umd/program/description.hpp"

#include <hw/commands.h>

#include <algorithm>

#include "container_generated.h"
#include "umd/common/error.hpp"
#include "umd/common/flatbuffer.hpp"
#include "umd/graph/operator.hpp"
#include "umd/graph/operators/detection.hpp"

namespace npu::umd {
namespace {

using flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;

constexpr std::uint64_t kMaxScratchBytes = std::uint64_t{1} << 39;

Offset<stored::Tensor> write_tensor(FlatBufferBuilder& builder, const TensorInfo& tensor) {
    const Quantization& q = tensor.quantization;
    return stored::CreateTensorDirect(
        builder, tensor.name.c_str(), static_cast<std::uint8_t>(tensor.role),
        static_cast<std::uint8_t>(tensor.type), &tensor.shape, &tensor.strides, &q.scales,
        &q.zero_points, q.axis, tensor.counted_by, tensor.counted_axis);
}

Offset<stored::Layer> write_layer(FlatBufferBuilder& builder, const Layer& layer) {
    return stored::CreateLayerDirect(
        builder, layer.name.c_str(), layer.kind.c_str(), static_cast<std::uint8_t>(layer.placement),
        layer.reason.c_str(), layer.sram_bytes, layer.weight_bytes, layer.scratch_bytes,
        layer.model_weight_bytes, layer.stored_weight_bytes, layer.weight_error,
        layer.check.empty() ? nullptr : layer.check.c_str(), layer.kernel_file,
        layer.launch_budget);
}

Offset<stored::KernelFile> write_kernel_file(FlatBufferBuilder& builder, const SharedBytes& elf) {
    return stored::CreateKernelFile(builder, write_bytes(builder, elf.bytes));
}

Offset<stored::Attribute> write_attribute(FlatBufferBuilder& builder,
                                          const Attributes::Map::value_type& attribute) {
    const auto& [name, value] = attribute;
    const auto* integer = std::get_if<std::int64_t>(&value);
    const auto* real = std::get_if<double>(&value);
    const auto* text = std::get_if<std::string>(&value);
    return stored::CreateAttributeDirect(
        builder, name.c_str(), static_cast<stored::AttributeType>(value.index()),
        integer ? *integer : 0, real ? *real : 0, text ? text->c_str() : nullptr,
        std::get_if<Integers>(&value));
}

Offset<stored::HostOperand> write_operand(FlatBufferBuilder& builder, const HostOperand& operand) {
    return stored::CreateHostOperand(builder, write_tensor(builder, operand.info), operand.region,
                                     operand.offset);
}

Offset<stored::HostStep> write_step(FlatBufferBuilder& builder, const HostStep& step) {
    const auto attributes = write_each(builder, step.attributes.values(), write_attribute);
    const auto inputs = write_each(builder, step.inputs, write_operand);
    const auto outputs = write_each(builder, step.outputs, write_operand);
    return stored::CreateHostStepDirect(builder, step.kind.c_str(), &attributes, &inputs, &outputs);
}

TensorInfo read_tensor(const stored::Tensor& source) {
    TensorInfo tensor{
        .name = source.name()->str(),
        .role = static_cast<TensorRole>(source.role()),
        .type = static_cast<DataType>(source.type()),
        .shape = numbers_of(source.shape()),
        .strides = numbers_of(source.strides()),
        .quantization = {numbers_of(source.scales()), numbers_of(source.zero_points()),
                         source.quantized_axis()},
        .counted_by = source.counted_by(),
        .counted_axis = source.counted_axis(),
    };
    tensor.validate();
    return tensor;
}

void check_counts(const std::vector<TensorInfo>& tensors) {
    const auto outputs = with_role(tensors, TensorRole::Output);
    const auto is_count = [&](std::int32_t index) {
        return index >= 0 && index < std::ssize(outputs) &&
               outputs[index].type == DataType::Int64 && outputs[index].shape.empty();
    };
    for (const TensorInfo& tensor : tensors) {
        if (tensor.counted_by != -1 &&
            !(tensor.role == TensorRole::Output && is_count(tensor.counted_by) &&
              tensor.strides.empty() && tensor.counted_axis >= 0 &&
              tensor.counted_axis < std::ssize(tensor.shape))) {
            fail(ErrorKind::InvalidModel, "tensor '{}' has no valid count", tensor.name);
        }
    }
}

Layer read_layer(const stored::Layer& source) {
    const auto placement = static_cast<Placement>(source.placement());
    if (placement != Placement::Device && placement != Placement::Host) {
        fail(ErrorKind::InvalidModel, "a layer has the unknown placement {}", source.placement());
    }
    return {source.name()->str(),
            source.kind()->str(),
            placement,
            source.reason()->str(),
            source.sram_bytes(),
            source.weight_bytes(),
            source.scratch_bytes(),
            source.model_weight_bytes(),
            source.stored_weight_bytes(),
            source.weight_error(),
            flatbuffers::GetString(source.check()),
            source.kernel_file(),
            source.launch_budget()};
}

AttributeValue read_attribute(const stored::Attribute& source) {
    switch (source.type()) {
    case stored::AttributeType::Integer: return source.integer();
    case stored::AttributeType::Real: return source.real();
    case stored::AttributeType::Text: return flatbuffers::GetString(source.text());
    case stored::AttributeType::Integers: return numbers_of(source.integers());
    }
    fail(ErrorKind::InvalidModel, "an attribute has an unknown type");
}

// Host operators use the scratch region and the outputs, and nothing else.
HostOperand read_operand(const stored::HostOperand& source, const Program& program) {
    HostOperand operand{read_tensor(*source.tensor()), source.region(), source.offset()};
    const std::size_t bound = operand.region - kFirstTensorRegion;
    std::uint64_t room = 0;
    if (operand.region == kScratchRegion) {
        room = program.scratch_bytes;
    } else if (bound < program.tensors.size() &&
               program.tensors[bound].role == TensorRole::Output) {
        room = program.tensors[bound].byte_size();
    } else {
        fail(ErrorKind::InvalidModel, "a host operator uses region {}", operand.region);
    }
    if (!operand.info.strides.empty() || operand.offset > room ||
        static_cast<std::uint64_t>(operand.info.byte_size()) > room - operand.offset) {
        fail(ErrorKind::InvalidModel, "tensor '{}' lies outside its region", operand.info.name);
    }
    return operand;
}

void check_step(const HostStep& step) {
    Graph graph;
    Node node{.kind = step.kind, .attributes = step.attributes};
    const auto add = [&](const std::vector<HostOperand>& operands, std::vector<TensorId>& ids) {
        for (const HostOperand& operand : operands) {
            Tensor tensor{operand.info};
            tensor.role = TensorRole::Intermediate;
            ids.push_back(graph.add_tensor(std::move(tensor)));
        }
    };
    add(step.inputs, node.inputs);
    add(step.outputs, node.outputs);
    if (node.inputs.size() != 4) {
        fail(ErrorKind::InvalidModel, "'{}' has {} inputs", step.kind, node.inputs.size());
    }
    node.inputs.pop_back();
    try {
        expect(step.kind == kDetection, "only {} can", kDetection);
        complete(graph, node);
        const std::vector<Shape> shapes = detection_shapes({graph, node});
        const auto is_result = [](const HostOperand& operand, const Shape& shape) {
            return operand.info.type == DataType::Float32 && operand.info.shape == shape;
        };
        expect(std::ranges::equal(step.outputs, shapes, is_result), "its outputs are wrong");
    } catch (const Error& error) {
        fail(ErrorKind::InvalidModel, "'{}' cannot run on the host: {}", step.kind, error.what());
    }
    const TensorInfo& best = step.inputs[3].info;
    if (best.shape != Shape{1, step.inputs[1].info.shape[1], 1} ||
        best.type != step.inputs[1].info.type) {
        fail(ErrorKind::InvalidModel, "'{}' lacks the best score of each anchor", step.kind);
    }
}

HostStep read_step(const stored::HostStep& source, const Program& program) {
    HostStep step{.kind = source.kind()->str()};
    for (const stored::Attribute* attribute : *source.attributes()) {
        step.attributes.set(attribute->name()->str(), read_attribute(*attribute));
    }
    for (const stored::HostOperand* operand : *source.inputs()) {
        step.inputs.push_back(read_operand(*operand, program));
    }
    for (const stored::HostOperand* operand : *source.outputs()) {
        step.outputs.push_back(read_operand(*operand, program));
    }
    check_step(step);
    return step;
}

DetectorOutputs read_detector(const stored::Detector& source, const Program& program) {
    const auto outputs = with_role(program.tensors, TensorRole::Output);
    const auto shape_of = [&](std::uint32_t index) {
        const bool is_result = index < outputs.size() && outputs[index].type == DataType::Float32 &&
                               outputs[index].strides.empty();
        return is_result ? outputs[index].shape : Shape();
    };
    const Shape list = shape_of(source.classes());
    if (source.class_count() == 0 || list.size() != 2 || list[0] != 1 ||
        shape_of(source.scores()) != list || shape_of(source.boxes()) != Shape{1, list[1], 4} ||
        shape_of(source.count()) != Shape{1}) {
        fail(ErrorKind::InvalidModel, "its outputs are not those of a detector");
    }
    return {source.class_count(), source.boxes(), source.classes(), source.scores(),
            source.count()};
}

}  // namespace

std::vector<std::byte> write_description(const Program& program) {
    FlatBufferBuilder builder;
    const auto tensors = write_each(builder, program.tensors, write_tensor);
    const auto layers = write_each(builder, program.layers, write_layer);
    const auto steps = write_each(builder, program.host_steps, write_step);
    const auto files = write_each(builder, program.kernel_files, write_kernel_file);
    const DetectorOutputs found = program.detector.value_or(DetectorOutputs{});
    const stored::Detector detector(found.class_count, found.boxes, found.classes, found.scores,
                                    found.count);
    builder.Finish(stored::CreateProgramDirect(
        builder, program.command_set_version, program.features, program.sram_bytes,
        program.scratch_bytes, &tensors, &layers, &steps, program.loop_limit,
        files.empty() ? nullptr : &files, program.detector ? &detector : nullptr));
    const auto bytes = std::as_bytes(std::span(builder.GetBufferPointer(), builder.GetSize()));
    return {bytes.begin(), bytes.end()};
}

Program read_description(std::span<const std::byte> bytes) {
    if (bytes.size() >= FLATBUFFERS_MAX_BUFFER_SIZE) {
        fail(ErrorKind::InvalidModel, "its description is too large");
    }
    flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                   bytes.size());
    if (!stored::VerifyProgramBuffer(verifier)) {
        fail(ErrorKind::InvalidModel, "its description is malformed");
    }
    const stored::Program& source = *stored::GetProgram(bytes.data());
    Program program{.command_set_version = source.command_set_version(),
                    .features = source.features(),
                    .sram_bytes = source.sram_bytes(),
                    .loop_limit = source.loop_limit(),
                    .scratch_bytes = source.scratch_bytes()};
    if (program.scratch_bytes > kMaxScratchBytes ||
        source.tensors()->size() > NPU_MAX_REGIONS - kFirstTensorRegion) {
        fail(ErrorKind::InvalidModel, "it needs more memory or regions than a job can have");
    }
    TensorRole earliest = TensorRole::Input;
    for (const stored::Tensor* tensor : *source.tensors()) {
        program.tensors.push_back(read_tensor(*tensor));
        if (program.tensors.back().role < earliest ||
            program.tensors.back().role > TensorRole::State) {
            fail(ErrorKind::InvalidModel, "its tensors are out of order");
        }
        earliest = program.tensors.back().role;
    }
    check_counts(program.tensors);
    std::size_t file_bytes = 0;
    for (std::size_t i = 0; source.kernel_files() && i < source.kernel_files()->size(); ++i) {
        const auto elf = bytes_of(*source.kernel_files()->Get(i)->elf());
        // Tables may share their vectors, so a small file could ask for endless copies.
        expect((file_bytes += elf.size()) <= bytes.size(),
               "its files of kernels repeat each other");
        program.kernel_files.push_back(SharedBytes::own({elf.begin(), elf.end()}));
    }
    for (const stored::Layer* layer : *source.layers()) {
        const std::int32_t file = program.layers.emplace_back(read_layer(*layer)).kernel_file;
        expect(file >= -1 && file < std::ssize(program.kernel_files),
               "a layer has a kernel that the program lacks");
    }
    for (const stored::HostStep* step : *source.host_steps()) {
        program.host_steps.push_back(read_step(*step, program));
    }
    if (source.detector() != nullptr) {
        program.detector = read_detector(*source.detector(), program);
    }
    return program;
}

}  // namespace npu::umd
