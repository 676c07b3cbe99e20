// SPDX-License-Identifier: MIT
#include "umd/import/tensors.hpp"

#include <algorithm>
#include "umd/import/mapping.hpp"
#include "umd/import/sparse.hpp"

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

Tensors::Tensors(const Source& model, const Body& entry, Builder& destination,
                 const ImportOptions& options, std::optional<Guess> guess)
    : source(model),
      builder(destination),
      loop_limit(options.loop_limit),
      inputs(entry.inputs),
      is_read(model.tensors.size()),
      guess_(guess),
      values_(model.tensors.size()) {
    std::erase_if(inputs, [&](auto i) { return source.tensors[i].role == TensorRole::Constant; });
    for (auto named = options.input_shapes.rbegin(); named != options.input_shapes.rend();
         ++named) {
        set_shape(named->first, named->second);
    }
    for (const SourceIndex index : inputs) {
        if (const std::string batch = extent_name(source.tensors[index], 0);
            !batch.empty() && !(guess && guess->differ)) {
            const std::int64_t extent = guess ? guess->batch : 1;
            extents_.try_emplace(batch, extent, extent);
        }
    }
}

// What is said first counts.
void Tensors::set_shape(const std::string& key, const ShapeRange& shape) {
    const auto is_named = [&](SourceIndex index) { return source.tensors[index].name == key; };
    const auto is_its_input = [&](const Body& body) {
        return !body.signature.empty() && std::ranges::any_of(body.inputs, is_named);
    };
    if (std::ranges::none_of(inputs, is_named) &&
        std::ranges::any_of(source.bodies, is_its_input)) {
        return;
    }
    std::vector<std::string_view> names;
    names.reserve(inputs.size());
    for (const SourceIndex index : inputs) {
        names.push_back(source.tensors[index].name);
    }
    const SourceIndex found = inputs[find_input(names, key)];
    if (!given_.try_emplace(found, shape).second) {
        return;
    }
    const SourceTensor& input = source.tensors[found];
    if (input.shape && (source.dialect->describes_exactly || !input.shape->empty())) {
        expect(input.shape->size() == shape.most.size(),
               "the input '{}' has the shape {}, so it cannot become {}", input.name,
               describe(input, *input.shape), to_string(shape));
    }
    for (std::size_t d = 0; d < shape.most.size(); ++d) {
        if (const std::string name = extent_name(input, d); !name.empty()) {
            extents_.try_emplace(name, shape.least[d], shape.most[d]);
        }
    }
}

ShapeRange Tensors::shape_of(SourceIndex index) {
    if (const auto found = given_.find(index); found != given_.end()) {
        return found->second;
    }
    constexpr std::string_view kAdvice = "set it with --input-shape or the option input_shape";
    const SourceTensor& tensor = source.tensors[index];
    if (!tensor.shape) {
        ++guesses_;
        fail(ErrorKind::Unsupported, "its shape is not known; {}", kAdvice);
    }
    ShapeRange shape{*tensor.shape, *tensor.shape};
    for (std::size_t d = 0; d < shape.most.size(); ++d) {
        if (shape.most[d] >= 0) {
            continue;
        }
        const std::string name = extent_name(tensor, d);
        if (d > 0 && !guess_ && !extents_.contains(name)) {
            fail(ErrorKind::Unsupported, "its shape {} has a free dimension; {}",
                 describe(tensor, *tensor.shape), kAdvice);
        }
        const std::int64_t extent =
            !guess_ ? 1
                    : (d == 0 ? guess_->batch : guess_->other) + (guess_->differ ? guesses_ : 0);
        std::tie(shape.least[d], shape.most[d]) =
            name.empty() ? std::pair(extent, extent)
                         : extents_.try_emplace(name, extent, extent).first->second;
        ++guesses_;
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
    if (!tensor.sparsity.empty()) {
        decoded.data = densify(decoded, tensor.sparsity);
    }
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
    const auto [least, most] = shape_of(index);
    tensor.shape = most;
    tensor.least_shape = least != most ? least : Shape();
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

Values Tensors::only_tensors(Values values) const {
    refuse_if(std::ranges::any_of(values, [&](const Value& x) { return holders.contains(x.id()); }),
              "a sequence or an absent value in place of a tensor");
    return values;
}

void Tensors::undo(const Builder::Mark& mark) {
    const auto is_gone = [&](TensorId id) { return id >= static_cast<TensorId>(mark.tensors); };
    std::ranges::replace_if(
        values_, [&](const Value& x) { return is_gone(x.id()); }, Value());
    std::erase_if(variables, [&](const auto& entry) { return is_gone(entry.second.id()); });
    unrounded.erase(unrounded.lower_bound(static_cast<TensorId>(mark.tensors)), unrounded.end());
    holders.erase(holders.lower_bound(static_cast<TensorId>(mark.tensors)), holders.end());
    counts.forget_from(static_cast<TensorId>(mark.tensors));
    builder.undo(mark);
}

}  // namespace npu::umd
