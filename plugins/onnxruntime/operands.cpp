// SPDX-License-Identifier: MIT
#include "plugins/onnxruntime/operands.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <stdexcept>

namespace npu::ort {
namespace {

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

bool Operands::bind(std::span<const std::byte> memory) {
    const auto found = detail::result_of<npu_binding>(npu_device_find_buffer, device_.get(),
                                                      memory.data(), memory.size());
    Buffer buffer(found.buffer);
    // The job would write over what it has yet to read.
    const auto overlaps = [&](std::span<const std::byte> other) {
        return memory.data() < other.data() + other.size() &&
               other.data() < memory.data() + memory.size();
    };
    const bool is_output = bindings_.size() >= program_.inputs().size();
    if (found.buffer == nullptr || (is_output && std::ranges::any_of(bound_, overlaps))) {
        return false;
    }
    found_.push_back(std::move(buffer));
    bound_.push_back(memory);
    bindings_.push_back(found);
    return true;
}

void Operands::add_input(const SourceTensor& value) {
    check_match(program_.tensors().at(bindings_.size()), value);
    if (!bind(value.data)) {
        std::copy_n(value.data.data(), value.data.size(), program_.memory(bindings_.size()).data());
        bindings_.emplace_back();
    }
}

std::span<std::byte> Operands::output(std::size_t slot, const Tensor& tensor) const {
    auto* value = get<OrtValue*>(api().KernelContext_GetOutput, context_, slot, tensor.shape.data(),
                                 tensor.shape.size());
    check_match(tensor, view_of(value));
    return {static_cast<std::byte*>(get<void*>(api().GetTensorMutableData, value)), tensor.size};
}

void Operands::add_output(std::size_t slot) {
    const Tensor& tensor = program_.tensors().at(bindings_.size());
    if (tensor.counted_by >= 0 || !bind(output(slot, tensor))) {
        copied_.emplace_back(bindings_.size(), slot);
        bindings_.emplace_back();
    }
}

void Operands::deliver() const {
    for (const auto& [index, slot] : copied_) {
        const std::span<std::byte> memory = output(slot, program_.result(index));
        std::copy_n(program_.memory(index).data(), memory.size(), memory.data());
    }
}

}  // namespace npu::ort
