// SPDX-License-Identifier: MIT
#include "umd/recipe/recipe.hpp"

#include <recipe_generated.h>

#include <algorithm>
#include <map>

#include "umd/common/error.hpp"
#include "umd/common/flatbuffer.hpp"
#include "umd/graph/kernel/library.hpp"
#include "umd/graph/shapes.hpp"
#include "umd/import/mapping.hpp"
#include "umd/import/onnx/reader.hpp"
#include "umd/import/tflite/reader.hpp"

namespace npu::umd {
namespace {

using flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;

void take_over(const Source& source, SourceTensor& tensor) {
    if (tensor.fetch) {
        try {
            Tensor described{{.shape = tensor.shape.value_or(Shape())}};
            source.dialect->decode(tensor.type, described);
            described.validate();
            tensor.data = tensor.fetch(described.byte_size());
        } catch (const Error& error) {
            // The importer refuses it in its turn, if it is used.
            if (error.kind() != ErrorKind::Unsupported) {
                fail(error.kind(), "tensor '{}': {}", tensor.name, error.what());
            }
        }
        tensor.fetch = nullptr;
    } else if (!tensor.data.owner) {
        tensor.data = SharedBytes::own({tensor.data.bytes.begin(), tensor.data.bytes.end()});
    }
    tensor.data.remember_digest();
}

Offset<flatbuffers::String> write_text(FlatBufferBuilder& builder, const std::string& text) {
    return builder.CreateString(text);
}

class Writer {
public:
    explicit Writer(std::vector<std::byte>& constants) : constants_(constants) {}

    Offset<recipe::Tensor> tensor(FlatBufferBuilder& builder, const SourceTensor& t) {
        constexpr std::int64_t kAlignment = 16;
        const auto [entry, is_new] = offsets_.try_emplace(t.data.digest(), constants_.size());
        if (is_new) {
            constants_.insert(constants_.end(), t.data.bytes.begin(), t.data.bytes.end());
            constants_.resize(round_up(std::ssize(constants_), kAlignment));
        }
        const auto names = write_each(builder, t.extent_names, write_text);
        const Quantization& q = t.quantization;
        return recipe::CreateTensorDirect(
            builder, t.name.c_str(), static_cast<std::uint8_t>(t.role), t.type,
            t.shape ? &*t.shape : nullptr, &names, &q.scales, &q.zero_points, q.axis, entry->second,
            t.data.bytes.size(), &t.sparsity, t.problem.c_str());
    }

    Offset<recipe::Attribute> attribute(FlatBufferBuilder& builder,
                                        const SourceAttributes::value_type& named) {
        const auto& [name, value] = named;
        const auto* integer = std::get_if<std::int64_t>(&value);
        const auto* body = std::get_if<BodyIndex>(&value);
        const auto* real = std::get_if<double>(&value);
        const auto* text = std::get_if<std::string>(&value);
        const auto* held = std::get_if<SourceTensor>(&value);
        const auto stored = held ? tensor(builder, *held) : Offset<recipe::Tensor>();
        return recipe::CreateAttributeDirect(
            builder, name.c_str(), static_cast<recipe::AttributeType>(value.index()),
            integer ? *integer
            : body  ? body->number
                    : 0,
            real ? *real : 0, text ? text->c_str() : nullptr, std::get_if<Integers>(&value),
            std::get_if<std::vector<float>>(&value), stored);
    }

    Offset<recipe::Operator> op(FlatBufferBuilder& builder, const SourceOperator& given) {
        const auto attributes =
            write_each(builder, given.attributes, std::bind_front(&Writer::attribute, this));
        return recipe::CreateOperatorDirect(builder, given.kind.c_str(), given.name.c_str(),
                                            &given.inputs, &given.outputs, &given.intermediates,
                                            &attributes, &given.custom_options);
    }

    Offset<recipe::Body> body(FlatBufferBuilder& builder, const Body& given) {
        const auto operators =
            write_each(builder, given.operators, std::bind_front(&Writer::op, this));
        return recipe::CreateBodyDirect(builder, &operators, &given.inputs, &given.outputs,
                                        given.signature.c_str());
    }

private:
    std::vector<std::byte>& constants_;
    std::map<Digest, std::size_t> offsets_;
};

class Reader {
public:
    Reader(const recipe::Recipe& stored, std::size_t size, const SharedBytes& constants)
        : stored_(stored), allowance_(size), constants_(constants) {}

    Recipe read() {
        Source source{.dialect = stored_.is_onnx() ? &onnx::dialect() : &tflite::dialect(),
                      .opset = stored_.opset(),
                      .is_from_runtime = stored_.is_from_runtime(),
                      .bodies = {}};
        for (const recipe::Tensor* each : *stored_.tensors()) {
            source.tensors.push_back(tensor(*each));
        }
        for (const recipe::Body* each : *stored_.bodies()) {
            Body& body = source.bodies.emplace_back(Body{{},
                                                         indices(each->inputs(), 0),
                                                         indices(each->outputs(), 0),
                                                         text(each->signature())});
            for (const recipe::Operator* given : *each->operators()) {
                body.operators.push_back(op(*given));
            }
        }
        for (std::size_t i = 0; stored_.kernel_files() && i < stored_.kernel_files()->size(); ++i) {
            const auto elf = bytes_of(*stored_.kernel_files()->Get(i)->elf());
            spend(elf.size());
            add_library(source.kernels, std::make_shared<KernelLibrary>(
                                            SharedBytes::own({elf.begin(), elf.end()})));
        }
        expect(!source.bodies.empty(), "its model has no graph");
        return Recipe::of(std::move(source), texts(*stored_.options()));
    }

private:
    // Tables may share their vectors, so a small file could ask for endless copies.
    void spend(std::size_t bytes) {
        expect(bytes <= allowance_, "its tables repeat each other");
        allowance_ -= bytes;
    }

    template <typename T>
    std::vector<T> numbers(const flatbuffers::Vector<T>* given) {
        spend(given ? given->size() * sizeof(T) : 0);
        return numbers_of(given);
    }

    std::string text(const flatbuffers::String* given) {
        spend(given ? given->size() + 1 : 0);
        return flatbuffers::GetString(given);
    }

    std::vector<std::string> texts(const flatbuffers::Vector<Offset<flatbuffers::String>>& given) {
        std::vector<std::string> all;
        for (const flatbuffers::String* each : given) {
            all.push_back(text(each));
        }
        return all;
    }

    SourceIndices indices(const flatbuffers::Vector<std::int32_t>* given,
                          SourceIndex lowest = kNoTensor) {
        SourceIndices all = numbers(given);
        for (const std::int64_t index : all) {
            expect(index >= lowest && index < stored_.tensors()->size(), "it refers to tensor {}",
                   index);
        }
        return all;
    }

    SourceTensor tensor(const recipe::Tensor& given) {
        const auto role = static_cast<TensorRole>(given.role());
        const std::span<const std::byte> all = constants_.bytes;
        expect(given.offset() <= all.size() && given.size() <= all.size() - given.offset() &&
                   (role <= TensorRole::Constant || role == TensorRole::State),
               "one of its tensors is malformed");
        return {.name = text(given.name()),
                .role = role,
                .type = given.type(),
                .shape = given.shape() ? std::optional(numbers(given.shape())) : std::nullopt,
                .extent_names = texts(*given.extent_names()),
                .quantization = {numbers(given.scales()), numbers(given.zero_points()),
                                 given.quantized_axis()},
                .data = {constants_.owner, all.subspan(given.offset(), given.size())},
                .sparsity = numbers(given.sparsity()),
                .problem = text(given.problem())};
    }

    SourceAttribute attribute(const recipe::Attribute& given) {
        using enum recipe::AttributeType;
        switch (given.type()) {
        case Integer: return given.integer();
        case Real: return given.real();
        case Text: return text(given.text());
        case Integers: return numbers(given.integers());
        case Reals: return numbers(given.reals());
        case Tensor: return given.tensor() ? tensor(*given.tensor()) : SourceAttribute();
        case Body: return BodyIndex{static_cast<std::uint32_t>(given.integer())};
        default: return {};
        }
    }

    SourceOperator op(const recipe::Operator& given) {
        SourceOperator result{text(given.kind()),
                              text(given.name()),
                              indices(given.inputs()),
                              indices(given.outputs()),
                              indices(given.intermediates()),
                              {},
                              numbers(given.custom_options())};
        for (const recipe::Attribute* each : *given.attributes()) {
            result.attributes[text(each->name())] = attribute(*each);
        }
        return result;
    }

    const recipe::Recipe& stored_;
    std::size_t allowance_;
    const SharedBytes& constants_;
};

}  // namespace

Recipe Recipe::of(Source source, std::vector<std::string> options) {
    for (SourceTensor& tensor : source.tensors) {
        take_over(source, tensor);
    }
    for (Body& body : source.bodies) {
        for (SourceOperator& op : body.operators) {
            for (auto& [name, value] : op.attributes) {
                if (auto* tensor = std::get_if<SourceTensor>(&value)) {
                    take_over(source, *tensor);
                }
            }
        }
    }
    // A stored program must not make its user read or write files.
    std::erase_if(options, [](std::string_view option) {
        return option.starts_with("dump_passes=") || option.starts_with("kernels=");
    });
    return {std::make_shared<const Source>(std::move(source)), std::move(options)};
}

StoredRecipe write_recipe(const Recipe& recipe) {
    std::vector<std::byte> constants;
    const Source& source = *recipe.source;
    FlatBufferBuilder builder;
    Writer writer(constants);
    const auto tensors =
        write_each(builder, source.tensors, std::bind_front(&Writer::tensor, &writer));
    const auto bodies = write_each(builder, source.bodies, std::bind_front(&Writer::body, &writer));
    const auto options = write_each(builder, recipe.options, write_text);
    const auto files = write_each(builder, source.kernels, [](auto& to, const auto& library) {
        return recipe::CreateKernelFile(to, write_bytes(to, library->file().elf.bytes));
    });
    builder.Finish(recipe::CreateRecipeDirect(builder, source.dialect == &onnx::dialect(),
                                              source.opset, source.is_from_runtime, &tensors,
                                              &bodies, &options, files.empty() ? nullptr : &files));
    const auto bytes = std::as_bytes(std::span(builder.GetBufferPointer(), builder.GetSize()));
    return {SharedBytes::own(std::vector(bytes.begin(), bytes.end())),
            SharedBytes::own(std::move(constants)), !files.empty()};
}

Recipe read_recipe(const StoredRecipe& stored) {
    const std::span<const std::byte> description = stored.description.bytes;
    try {
        expect(description.size() < FLATBUFFERS_MAX_BUFFER_SIZE, "its description is too large");
        flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(description.data()),
                                       description.size(), 64, 10 * kMaxTensors);
        expect(recipe::VerifyRecipeBuffer(verifier), "its description is malformed");
        return Reader(*recipe::GetRecipe(description.data()), description.size(), stored.constants)
            .read();
    } catch (const Error& error) {
        damaged(error.what());
    }
}

}  // namespace npu::umd
