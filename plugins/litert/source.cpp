// SPDX-License-Identifier: MIT
#include "plugins/litert/source.hpp"

#include <npu/tflite.h>
#include <algorithm>
#include <cstring>
#include <map>

namespace npu::litert {
namespace {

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
        tensor.problem =
            "has blocks of several axes, zero points for its blocks, or a custom quantization";
    } else if (type == kTfLiteAffineQuantization && affine != nullptr && affine->scale != nullptr &&
               affine->scale->size > 0) {
        tensor.scales.assign(affine->scale->data, affine->scale->data + affine->scale->size);
        tensor.zero_points = to_vector(affine->zero_point);
        tensor.scale_axis = affine->quantized_dimension;
    }
}

std::vector<std::int32_t> describe_sparsity(const TfLiteSparsity& sparsity) {
    std::vector<std::int32_t> format;
    const auto add = [&](const std::vector<int>& list) {
        format.push_back(static_cast<std::int32_t>(list.size()));
        format.insert(format.end(), list.begin(), list.end());
    };
    add(to_vector(sparsity.traversal_order));
    add(to_vector(sparsity.block_map));
    for (const TfLiteDimensionMetadata& d :
         std::span(sparsity.dim_metadata, sparsity.dim_metadata_size)) {
        const bool is_dense = d.format == kTfLiteDimDense;
        add(is_dense ? std::vector{d.dense_size} : to_vector(d.array_segments));
        add(is_dense ? std::vector<int>() : to_vector(d.array_indices));
    }
    return format;
}

void free_extents(const Shape& signature, std::vector<std::int64_t>& shape) {
    for (std::size_t d = 0; d < std::min(shape.size(), signature.size()); ++d) {
        if (signature[d] == -1 && shape[d] == 1) {
            shape[d] = -1;
        }
    }
}

}  // namespace

std::string variable_name(int index) {
    return "variable tensor " + std::to_string(index);
}

SourceTensor describe_tensor(const TfLiteContext& context, int index) {
    const TfLiteTensor& given = context.tensors[index];
    const Shape shape = to_vector(given.dims);
    SourceTensor tensor{.name = given.is_variable       ? variable_name(index)
                                : given.name != nullptr ? given.name
                                                        : std::to_string(index),
                        .type = schema_type(number_of(given.type)),
                        .shape = std::vector<std::int64_t>(shape.begin(), shape.end())};
    if (given.is_variable) {
        tensor.role = NPU_ROLE_STATE;
    } else if (is_constant(given) && given.data.raw != nullptr) {
        tensor.role = NPU_ROLE_CONSTANT;
        tensor.data = std::as_bytes(std::span(given.data.raw, given.bytes));
    }
    if (blocks_of(context, index) == nullptr) {
        describe_quantization(given.quantization, tensor);
    }
    if (given.sparsity != nullptr) {
        tensor.sparsity = describe_sparsity(*given.sparsity);
    }
    return tensor;
}

Source source_of(const TfLiteContext& context, const Partition& partition, Extents extents) {
    Source source(NPU_DIALECT_TFLITE);
    partition.kernels.add_to(source);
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
    const auto has_bodies = [](const Operator& op) { return !op.bodies.empty(); };
    if (!partition.file.empty() && std::ranges::any_of(partition.operators, has_bodies)) {
        check(npu_tflite_add_bodies(source.get(), partition.file.data(), partition.file.size()));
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
