// SPDX-License-Identifier: MIT
#include "plugins/litert/subgraph.hpp"

#include <npu/tflite_options.h>
#include <tensorflow/lite/core/c/builtin_op_data.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

namespace npu::litert {
namespace {

// A field that a later release than our headers' has put at the end of the struct.
template <typename Value, typename Params>
std::int64_t appended(const Params& params) {
    Value value;
    std::memcpy(&value, &params + 1, sizeof value);
    return value;
}

std::vector<std::int64_t> first_of(const auto& list, int count) {
    return {std::begin(list), std::begin(list) + count};
}

// From the C struct that LiteRT has parsed them into.
void add_options(Operator& op, const TfLiteRegistration& kernel, const void* data) {
    std::vector<Attribute>& options = op.attributes;
#define AS_BYTE(name, value) options.push_back({name, std::int64_t(value)});
#define AS_INT AS_BYTE
#define AS_LONG AS_BYTE
#define AS_AXES(name, value) \
    options.push_back({name, std::vector<std::int64_t>((value).begin(), (value).end())});
#define AS_MODE(name, value) options.push_back({name, std::int64_t(value) - 1});
#define AS_FLOAT(name, value) options.push_back({name, double(value)});
#define AS_TEXT(name, value) options.push_back({name, (value) != nullptr ? (value) : ""});
#define AS_BODY(name, value) op.bodies.emplace_back(name, std::int64_t(value) + 1);
#define FIELD(slot, name, encoding, fallback, member) AS_##encoding(#name, params.member)
#define LIST(slot, name, encoding, member, count) \
    options.push_back({#name, first_of(params.member, params.count)});
#define LATER(slot, name, type, first_version)              \
    if (kernel.version >= (first_version)) {                \
        options.push_back({#name, appended<type>(params)}); \
    }
#define OPERATOR(code, table, type, ...)                      \
    if (kernel.builtin_code == kTfLiteBuiltin##code) {        \
        const auto& params = *static_cast<const type*>(data); \
        __VA_ARGS__                                           \
    }
    NPU_TFLITE_OPTIONS(OPERATOR, FIELD, LIST, LATER)
}

// LiteRT keeps the scales of an input's blocks in a tensor that no operator names.
void note_blocks(const TfLiteContext& context, Operator& op) {
    for (std::size_t i = 0; i < op.inputs.size(); ++i) {
        if (const TfLiteBlockwiseQuantization* blocks =
                op.inputs[i] != NPU_NO_TENSOR ? blocks_of(context, int(op.inputs[i])) : nullptr) {
            op.attributes.push_back(
                {"blocks", std::vector{std::int64_t(i), std::int64_t{blocks->blocksize}}});
            op.intermediates.push_back(blocks->scale);
        }
    }
}

// A tensor that is left out, -1, becomes NPU_NO_TENSOR.
std::vector<std::uint32_t> ids_of(const TfLiteIntArray* tensors) {
    const Indices indices = to_vector(tensors);
    return {indices.begin(), indices.end()};
}

}  // namespace

std::vector<Operator> read_operators(TfLiteContext& context) {
    TfLiteIntArray* plan = nullptr;
    require(context.GetExecutionPlan(&context, &plan), "give its execution plan");
    std::vector<Operator> operators;
    for (const int index : to_vector(plan)) {
        TfLiteNode* node = nullptr;
        TfLiteRegistration* kernel = nullptr;
        require(context.GetNodeAndRegistration(&context, index, &node, &kernel), "show a node");
        Operator op{{.code = kernel->builtin_code,
                     .inputs = ids_of(node->inputs),
                     .outputs = ids_of(node->outputs),
                     .intermediates = ids_of(node->intermediates)},
                    index};
        if (op.code == kTfLiteBuiltinCustom) {
            const auto* bytes = static_cast<const std::byte*>(node->custom_initial_data);
            op.kind = kernel->custom_name != nullptr ? kernel->custom_name : "";
            op.custom_options.assign(bytes, bytes + node->custom_initial_data_size);
        } else if (node->builtin_data != nullptr) {
            add_options(op, *kernel, node->builtin_data);
        }
        note_blocks(context, op);
        for (const int output : to_vector(node->outputs)) {
            op.declared_shapes.push_back(output >= 0 ? to_vector(context.tensors[output].dims)
                                                     : Shape{});
        }
        operators.push_back(std::move(op));
    }
    return operators;
}

const TfLiteBlockwiseQuantization* blocks_of(const TfLiteContext& context, int index) {
    const TfLiteQuantization& quantization = context.tensors[index].quantization;
    const auto* blocks = static_cast<const TfLiteBlockwiseQuantization*>(quantization.params);
    // Where there are no zero points, older releases leave that index unset.
    const auto is_stored = [&](int i) {
        return static_cast<std::size_t>(i) < context.tensors_size &&
               is_constant(context.tensors[i]);
    };
    const bool is_plain =
        number_of(quantization.type) == kTfLiteBlockwiseQuantization && blocks != nullptr &&
        blocks->blocksize > 0 && is_stored(blocks->scale) &&
        !(is_stored(blocks->zero_point) && to_vector(context.tensors[blocks->zero_point].dims) ==
                                               to_vector(context.tensors[blocks->scale].dims));
    return is_plain ? blocks : nullptr;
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

void require(TfLiteStatus status, const char* action) {
    if (status != kTfLiteOk) {
        throw std::runtime_error(std::string("LiteRT would not ") + action);
    }
}

}  // namespace npu::litert
