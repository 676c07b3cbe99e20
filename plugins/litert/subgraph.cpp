// SPDX-License-Identifier: MIT
#include "plugins/litert/subgraph.hpp"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

namespace npu::litert {

std::vector<Operator> read_operators(TfLiteContext& context) {
    TfLiteIntArray* plan = nullptr;
    require(context.GetExecutionPlan(&context, &plan), "give its execution plan");
    std::vector<Operator> operators;
    for (const int index : to_vector(plan)) {
        TfLiteNode* node = nullptr;
        TfLiteRegistration* kernel = nullptr;
        require(context.GetNodeAndRegistration(&context, index, &node, &kernel), "show a node");
        Operator op{.node = index,
                    .code = kernel->builtin_code,
                    .inputs = to_vector(node->inputs),
                    .outputs = to_vector(node->outputs),
                    .intermediates = to_vector(node->intermediates)};
        if (op.code == kTfLiteBuiltinCustom) {
            const auto* bytes = static_cast<const std::uint8_t*>(node->custom_initial_data);
            op.custom_name = kernel->custom_name != nullptr ? kernel->custom_name : "";
            op.custom_options.assign(bytes, bytes + node->custom_initial_data_size);
        } else if (node->builtin_data != nullptr) {
            op.options = options_of(op.code, kernel->version, node->builtin_data);
        }
        for (const int output : op.outputs) {
            op.declared_shapes.push_back(output >= 0 ? to_vector(context.tensors[output].dims)
                                                     : Shape{});
        }
        operators.push_back(std::move(op));
    }
    return operators;
}

std::vector<int> to_vector(const TfLiteIntArray* array) {
    return array != nullptr ? std::vector(array->data, array->data + array->size) : Indices{};
}

void FreeArray::operator()(TfLiteIntArray* array) const {
    std::free(array);
}

IntArray to_array(std::span<const int> values) {
    IntArray array(
        static_cast<TfLiteIntArray*>(std::malloc(sizeof(TfLiteIntArray) + values.size_bytes())));
    if (!array) {
        throw std::bad_alloc();
    }
    array->size = static_cast<int>(values.size());
    std::ranges::copy(values, static_cast<int*>(array->data));
    return array;
}

const TfLiteAffineQuantization* affine_quantization(const TfLiteTensor& tensor) {
    const auto* affine = static_cast<const TfLiteAffineQuantization*>(tensor.quantization.params);
    const bool present = tensor.quantization.type == kTfLiteAffineQuantization &&
                         affine != nullptr && affine->scale != nullptr && affine->scale->size > 0;
    return present ? affine : nullptr;
}

void require(TfLiteStatus status, const char* action) {
    if (status != kTfLiteOk) {
        throw std::runtime_error(std::string("LiteRT would not ") + action);
    }
}

}  // namespace npu::litert
