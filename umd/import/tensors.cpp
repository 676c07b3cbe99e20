// SPDX-License-Identifier: MIT
#include "umd/import/tensors.hpp"

#include "umd/import/mapping.hpp"

namespace npu::umd {
namespace {

std::string extent_name(const SourceTensor& tensor, std::size_t d) {
    return d < tensor.extent_names.size() ? tensor.extent_names[d] : "";
}

std::string describe(const SourceTensor& tensor, const Shape& shape) {
    std::string text;
    for (std::size_t d = 0; d < shape.size(); ++d) {
        const std::string free = extent_name(tensor, d).empty() ? "?" : extent_name(tensor, d);
        text += (d == 0 ? "" : ", ") + (shape[d] < 0 ? free : std::to_string(shape[d]));
    }
    return "[" + text + "]";
}

}  // namespace

Tensors::Tensors(const Source& model, Builder& destination, const ImportOptions& options,
                 std::optional<Guess> guess)
    : source(model),
      builder(destination),
      inputs(model.inputs),
      is_read(model.tensors.size()),
      guess_(guess),
      values_(model.tensors.size()) {
    std::erase_if(inputs, [&](auto i) { return source.tensors[i].role == TensorRole::Constant; });
    for (const auto& [key, shape] : options.input_shapes) {
        set_shape(key, shape);
    }
    for (const SourceIndex index : inputs) {
        if (const std::string batch = extent_name(source.tensors[index], 0); !batch.empty()) {
            extents_.emplace(batch, guess ? guess->batch : 1);
        }
    }
}

void Tensors::set_shape(const std::string& key, const Shape& shape) {
    SourceIndex found = kNoTensor;
    std::string names;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        const std::string& name = source.tensors[inputs[i]].name;
        if (name == key || (found == kNoTensor && std::to_string(i) == key)) {
            found = inputs[i];
        }
        names += fmt::format("{}'{}'", i == 0 ? "" : ", ", name);
    }
    expect(found != kNoTensor, "the model has no input '{}'; its inputs are {}", key, names);

    const SourceTensor& input = source.tensors[found];
    if (input.shape && (source.dialect->describes_exactly || !input.shape->empty())) {
        expect(input.shape->size() == shape.size(),
               "the input '{}' has the shape {}, so it cannot become {}", input.name,
               describe(input, *input.shape), shape);
    }
    given_[found] = shape;
    for (std::size_t d = 0; d < shape.size(); ++d) {
        if (const std::string name = extent_name(input, d); !name.empty()) {
            extents_.emplace(name, shape[d]);
        }
    }
}

Shape Tensors::shape_of(SourceIndex index) {
    if (const auto found = given_.find(index); found != given_.end()) {
        return found->second;
    }
    constexpr std::string_view kAdvice = "set it with --input-shape or the option input_shape";
    const SourceTensor& tensor = source.tensors[index];
    if (!tensor.shape) {
        fail(ErrorKind::Unsupported, "its shape is not known; {}", kAdvice);
    }
    Shape shape = *tensor.shape;
    for (std::size_t d = 0; d < shape.size(); ++d) {
        if (shape[d] >= 0) {
            continue;
        }
        const std::string name = extent_name(tensor, d);
        if (d > 0 && !guess_ && !extents_.contains(name)) {
            fail(ErrorKind::Unsupported, "its shape {} has a free dimension; {}",
                 describe(tensor, *tensor.shape), kAdvice);
        }
        const std::int64_t extent = !guess_ ? 1 : d == 0 ? guess_->batch : guess_->other;
        shape[d] = name.empty() ? extent : extents_.emplace(name, extent).first->second;
        has_guessed_ = true;
    }
    return shape;
}

Tensor Tensors::decode(const SourceTensor& tensor) const {
    if (!tensor.problem.empty()) {
        fail(ErrorKind::Unsupported, "it {}, which is not supported", tensor.problem);
    }
    Tensor decoded{{.name = tensor.name,
                    .role = tensor.role,
                    .shape = tensor.shape.value_or(Shape()),
                    .quantization = tensor.quantization},
                   tensor.role == TensorRole::Constant ? tensor.data : SharedBytes()};
    source.dialect->decode(tensor.type, decoded);
    return decoded;
}

Value Tensors::add_stored(const SourceTensor& tensor) const {
    Tensor stored = decode(tensor);
    stored.role = stored.role == TensorRole::State ? TensorRole::State : TensorRole::Constant;
    if (tensor.fetch) {
        stored.validate();
        stored.data = tensor.fetch(stored.byte_size());
    }
    return builder.add_tensor(std::move(stored));
}

Value Tensors::declare(SourceIndex index, TensorRole role) {
    Tensor tensor{static_cast<TensorInfo>(decode(source.tensors[index]))};
    tensor.role = role;
    tensor.shape = shape_of(index);
    return values_[index] = builder.add_tensor(std::move(tensor));
}

Value Tensors::value_of(SourceIndex index) {
    if (has_value(index)) {
        return values_[index];
    }
    const SourceTensor& tensor = source.tensors[index];
    if (const auto found = problems.find(index); found != problems.end()) {
        fail(ErrorKind::Unsupported, "tensor '{}': {}", tensor.name, found->second);
    }
    const bool is_empty = tensor.shape && element_count(*tensor.shape) == 0;
    expect(
        tensor.role != TensorRole::Intermediate || is_empty || !tensor.problem.empty(),
        "tensor '{}' has no value: it is no input or constant, and no earlier operator writes it",
        tensor.name);
    return values_[index] = within("tensor", tensor.name, [&] { return add_stored(tensor); });
}

void Tensors::define(SourceIndex index, const Value& value) {
    const SourceTensor& tensor = source.tensors[index];
    const bool is_stored = source.dialect->describes_exactly && tensor.role == TensorRole::Constant;
    expect(!has_value(index) && !is_stored, "it writes tensor '{}', which already has a value",
           tensor.name);
    values_[index] = value;
}

}  // namespace npu::umd
