// SPDX-License-Identifier: MIT
#include "plugins/litert/model_writer.hpp"

#include <cstring>

#include "model_generated.h"

namespace npu::litert {
namespace {

namespace file = umd::tflite::file;
using flatbuffers::Offset;

constexpr std::uint32_t kSchemaVersion = 3;
constexpr std::size_t kAlignment = 16;

std::size_t aligned(std::size_t size) {
    return (size + kAlignment - 1) / kAlignment * kAlignment;
}

// Later releases have values that our headers' enumerations cannot hold.
template <typename Enum>
int number_of(const Enum& value) {
    int number = 0;
    static_assert(sizeof value == sizeof number);
    std::memcpy(&number, &value, sizeof number);
    return number;
}

// Constants follow the flatbuffer, from `data_start` on, so that they may pass 2 GiB.
class Writer {
public:
    Writer(const TfLiteContext& context, const Partition& partition, Shapes shapes,
           std::size_t data_start)
        : context_(context), shapes_(std::move(shapes)), end_(data_start) {
        buffers_.push_back(file::CreateBuffer(builder_));
        std::vector<Offset<file::OperatorCode>> codes;
        std::vector<Offset<file::Operator>> operators;
        for (const Operator& op : partition.operators) {
            operators.push_back(write_operator(op, codes.size()));
            codes.push_back(
                file::CreateOperatorCodeDirect(builder_, 0, op.custom_name.c_str(), op.code));
        }
        const Indices inputs = numbers(bound_inputs(context, partition));
        const Indices outputs = numbers(partition.outputs);
        const std::vector graphs{
            file::CreateSubGraphDirect(builder_, &tensors_, &inputs, &outputs, &operators)};
        file::FinishModelBuffer(builder_, file::CreateModelDirect(builder_, kSchemaVersion, &codes,
                                                                  &graphs, &buffers_));
    }

    std::size_t flatbuffer_size() const { return builder_.GetSize(); }

    std::vector<std::byte> bytes() const {
        std::vector<std::byte> image(end_);
        std::memcpy(image.data(), builder_.GetBufferPointer(), builder_.GetSize());
        for (const auto& [offset, tensor] : constants_) {
            std::memcpy(&image[offset], tensor->data.raw, tensor->bytes);
        }
        return image;
    }

private:
    // The file's numbers for LiteRT's tensors, each of which is written when it is first met.
    Indices numbers(Indices indices) {
        for (int& index : indices) {
            if (index != kTfLiteOptionalTensor) {
                const auto [entry, is_new] = numbers_.emplace(index, tensors_.size());
                if (is_new) {
                    tensors_.push_back(write_tensor(index));
                }
                index = entry->second;
            }
        }
        return indices;
    }

    std::uint32_t write_buffer(const TfLiteTensor& tensor) {
        if (!is_constant(tensor) || tensor.bytes == 0 || tensor.data.raw == nullptr) {
            return 0;
        }
        buffers_.push_back(file::CreateBuffer(builder_, 0, end_, tensor.bytes));
        constants_.emplace_back(end_, &tensor);
        end_ += aligned(tensor.bytes);
        return buffers_.size() - 1;
    }

    Offset<file::Quantization> write_quantization(const TfLiteTensor& tensor) {
        if (number_of(tensor.quantization.type) > kTfLiteAffineQuantization) {
            return file::CreateQuantization(builder_, 0, 0, /*details_type=*/1);
        }
        const TfLiteAffineQuantization* affine = affine_quantization(tensor);
        if (affine == nullptr) {
            return 0;
        }
        const std::vector scales(affine->scale->data, affine->scale->data + affine->scale->size);
        const std::vector<int> narrow = to_vector(affine->zero_point);
        const std::vector<std::int64_t> zero_points(narrow.begin(), narrow.end());
        return file::CreateQuantizationDirect(builder_, &scales, &zero_points, 0,
                                              affine->quantized_dimension);
    }

    Offset<file::Tensor> write_tensor(int index) {
        const TfLiteTensor& tensor = context_.tensors[index];
        const Shape shape = shapes_.contains(index) ? shapes_.at(index) : to_vector(tensor.dims);
        const std::string name =
            tensor.is_variable || tensor.name == nullptr ? std::to_string(index) : tensor.name;
        const std::uint32_t buffer = write_buffer(tensor);
        const auto quantization = write_quantization(tensor);
        const auto sparsity = tensor.sparsity != nullptr ? file::CreateOpaque(builder_) : 0;
        return file::CreateTensorDirect(builder_, &shape, type_code(tensor), buffer, name.c_str(),
                                        quantization, tensor.is_variable, sparsity);
    }

    Offset<file::Opaque> write_options(const OptionsTable& options) {
        using List = std::vector<std::int32_t>;
        std::vector<Offset<flatbuffers::Vector<std::int32_t>>> lists;
        for (const Field& field : options.fields) {
            const auto* list = std::get_if<List>(&field);
            lists.push_back(list != nullptr ? builder_.CreateVector(*list) : 0);
        }
        const flatbuffers::uoffset_t start = builder_.StartTable();
        for (std::size_t i = 0; i < options.fields.size(); ++i) {
            const auto slot = flatbuffers::FieldIndexToOffset(i);
            const auto add = [&]<typename Value>(const Value& value) {
                if constexpr (std::is_arithmetic_v<Value>) {
                    builder_.AddElement(slot, value);
                } else {
                    builder_.AddOffset(slot, lists[i]);
                }
            };
            std::visit(add, options.fields[i]);
        }
        return builder_.EndTable(start);
    }

    Offset<file::Operator> write_operator(const Operator& op, std::uint32_t code_index) {
        for (std::size_t i = 0; i < op.outputs.size(); ++i) {
            shapes_[op.outputs[i]] = op.declared_shapes[i];
        }
        const Indices inputs = numbers(op.inputs);
        const Indices outputs = numbers(op.outputs);
        const Indices intermediates = numbers(op.intermediates);
        const auto options = write_options(op.options);
        return file::CreateOperatorDirect(builder_, code_index, &inputs, &outputs, op.options.type,
                                          options, &op.custom_options, &intermediates);
    }

    const TfLiteContext& context_;
    Shapes shapes_;
    std::size_t end_;
    flatbuffers::FlatBufferBuilder builder_;
    std::map<int, int> numbers_;
    std::vector<Offset<file::Tensor>> tensors_;
    std::vector<Offset<file::Buffer>> buffers_;
    std::vector<std::pair<std::size_t, const TfLiteTensor*>> constants_;
};

}  // namespace

std::vector<std::byte> write_model(const TfLiteContext& context, const Partition& partition,
                                   const Shapes& shapes) {
    // The flatbuffer's size does not depend on where the constants start.
    const std::size_t size = Writer(context, partition, shapes, kAlignment).flatbuffer_size();
    return Writer(context, partition, shapes, aligned(size)).bytes();
}

Indices bound_inputs(const TfLiteContext& context, const Partition& partition) {
    Indices inputs = partition.inputs;
    std::erase_if(inputs, [&](int index) {
        return std::ranges::count(to_vector(context.tensors[index].dims), 0) != 0;
    });
    return inputs;
}

// Both lists have the same order, but for float16 and for the "no type" in front of LiteRT's.
std::int8_t type_code(const TfLiteTensor& tensor) {
    const int type = number_of(tensor.type);
    if (type == kTfLiteFloat16) {
        return 1;
    }
    return type > kTfLiteFloat32 && type < kTfLiteFloat16 ? type : type - 1;
}

}  // namespace npu::litert
