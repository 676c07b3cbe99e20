// SPDX-License-Identifier: MIT
#include "plugins/litert/source.hpp"

#include <algorithm>
#include <cstring>
#include <map>

namespace npu::litert {
namespace {

// Later releases have values that our headers' enumerations cannot hold.
template <typename Enum>
int number_of(const Enum& value) {
    int number = 0;
    static_assert(sizeof value == sizeof number);
    std::memcpy(&number, &value, sizeof number);
    return number;
}

// The schema's list has LiteRT's order, but for float16 and for the "no type" in front of LiteRT's.
int schema_type(int type) {
    if (type == kTfLiteFloat16) {
        return 1;
    }
    return type > kTfLiteFloat32 && type < kTfLiteFloat16 ? type : type - 1;
}

void describe_quantization(const TfLiteQuantization& quantization, SourceTensor& tensor) {
    const int type = number_of(quantization.type);
    const auto* affine = static_cast<const TfLiteAffineQuantization*>(quantization.params);
    if (type > kTfLiteAffineQuantization) {
        tensor.problem = "is quantized in blocks or in a custom way";
    } else if (type == kTfLiteAffineQuantization && affine != nullptr && affine->scale != nullptr &&
               affine->scale->size > 0) {
        tensor.scales.assign(affine->scale->data, affine->scale->data + affine->scale->size);
        tensor.zero_points = to_vector(affine->zero_point);
        tensor.scale_axis = affine->quantized_dimension;
    }
}

void free_extents(const Shape& signature, std::vector<std::int64_t>& shape) {
    for (std::size_t d = 0; d < std::min(shape.size(), signature.size()); ++d) {
        if (signature[d] == -1 && shape[d] == 1) {
            shape[d] = -1;
        }
    }
}

}  // namespace

SourceTensor describe_tensor(const TfLiteContext& context, int index) {
    const TfLiteTensor& given = context.tensors[index];
    const Shape shape = to_vector(given.dims);
    SourceTensor tensor{
        .name = given.is_variable || given.name == nullptr ? std::to_string(index) : given.name,
        .type = schema_type(number_of(given.type)),
        .shape = std::vector<std::int64_t>(shape.begin(), shape.end())};
    if (given.is_variable) {
        tensor.role = NPU_ROLE_STATE;
    } else if (is_constant(given) && given.data.raw != nullptr) {
        tensor.role = NPU_ROLE_CONSTANT;
        tensor.data = std::as_bytes(std::span(given.data.raw, given.bytes));
    }
    describe_quantization(given.quantization, tensor);
    if (given.sparsity != nullptr) {
        tensor.problem = "is stored sparse";
    }
    return tensor;
}

Source source_of(const TfLiteContext& context, const Partition& partition, Extents extents) {
    Source source(NPU_DIALECT_TFLITE);
    std::map<int, const Shape*> tensors;  // with the declared shape of each that is computed
    for (const Operator& op : partition.operators) {
        source.add_operator(op);
        for (const auto* ids : {&op.inputs, &op.intermediates}) {
            for (const std::uint32_t id : *ids) {
                tensors.emplace(id, nullptr);
            }
        }
        for (std::size_t i = 0; i < op.outputs.size(); ++i) {
            tensors.emplace(op.outputs[i], &op.declared_shapes[i]);
        }
    }
    tensors.erase(kTfLiteOptionalTensor);
    for (const auto& [index, declared] : tensors) {
        SourceTensor tensor = describe_tensor(context, index);
        if (declared != nullptr) {
            tensor.shape.emplace(declared->begin(), declared->end());
        }
        if (extents == Extents::FreeUnlessResized) {
            free_extents(to_vector(context.tensors[index].dims_signature), *tensor.shape);
        }
        source.set_tensor(index, tensor);
    }
    const Indices inputs = bound_inputs(context, partition);
    source.set_interface(
        std::vector<std::uint32_t>(inputs.begin(), inputs.end()),
        std::vector<std::uint32_t>(partition.outputs.begin(), partition.outputs.end()));
    return source;
}

Indices bound_inputs(const TfLiteContext& context, const Partition& partition) {
    Indices inputs = partition.inputs;
    std::erase_if(inputs, [&](int index) {
        return std::ranges::count(to_vector(context.tensors[index].dims), 0) != 0;
    });
    return inputs;
}

}  // namespace npu::litert
