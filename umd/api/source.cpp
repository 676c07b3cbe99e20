// SPDX-License-Identifier: MIT
#include <npu/source.h>
#include <npu/tflite.h>

#include <algorithm>
#include <unordered_map>

#include "umd/api/boundary.hpp"
#include "umd/api/model_handles.hpp"
#include "umd/graph/kernel/library.hpp"
#include "umd/import/onnx/reader.hpp"
#include "umd/import/tflite/complex.hpp"
#include "umd/import/tflite/reader.hpp"

using namespace npu::umd;

struct npu_source {
    // An id gets its place when it is first met.
    SourceIndices indices_of(std::span<const std::uint32_t> ids, bool may_be_absent = false) {
        SourceIndices found;
        for (const std::uint32_t id : ids) {
            expect(id != NPU_NO_TENSOR || may_be_absent, "NPU_NO_TENSOR is no tensor's id");
            if (id != NPU_NO_TENSOR && !indices.contains(id)) {
                refuse_if(indices.size() == kMaxTensors, "so many tensors");
                source.tensors.push_back({.name = std::to_string(id), .problem = "has no type"});
                indices[id] = static_cast<SourceIndex>(source.tensors.size() - 1);
            }
            found.push_back(id != NPU_NO_TENSOR ? indices[id] : kNoTensor);
        }
        return found;
    }

    Source source;
    std::uint32_t body = 0;  // the one that is being described
    std::unordered_map<std::uint32_t, SourceIndex> indices;
};

namespace {

std::string text_of(const char* text) {
    return text != nullptr ? text : "";
}

SourceTensor to_source_tensor(const npu_source_tensor* tensor) {
    const npu_source_tensor given = copy_in(tensor, "tensor");
    expect(given.role <= NPU_ROLE_CONSTANT || given.role == NPU_ROLE_STATE,
           "a source's tensor is a constant, a state or an intermediate");
    SourceTensor result{
        .name = text_of(given.name),
        .role = static_cast<TensorRole>(given.role),
        .type = given.type,
        .quantization = {vector_of(given.scales, given.scale_count, "scales"),
                         vector_of(given.zero_points, given.zero_point_count, "zero_points"),
                         static_cast<std::int32_t>(given.scale_axis)},
        .data = {nullptr, bytes_of(given.data, given.role == NPU_ROLE_CONSTANT ? given.size : 0)},
        .sparsity = vector_of(given.sparsity, given.sparsity_count, "sparsity"),
        .problem = text_of(given.problem)};
    result.data.remember_digest();
    if (given.rank != NPU_UNKNOWN_RANK) {
        result.shape = vector_of(given.shape, given.rank, "shape");
        for (std::size_t d = 0; given.extent_names != nullptr && d < given.rank; ++d) {
            result.extent_names.push_back(text_of(given.extent_names[d]));
        }
    }
    return result;
}

SourceAttribute to_source_attribute(const npu_attribute& attribute) {
    if (attribute.type == NPU_ATTRIBUTE_FLOATS) {
        return vector_of(static_cast<const float*>(attribute.value), attribute.count, "value");
    }
    if (attribute.type == NPU_ATTRIBUTE_BODY) {
        return BodyIndex{static_cast<std::uint32_t>(
            *required(static_cast<const std::int64_t*>(attribute.value), "value"))};
    }
    if (attribute.type == NPU_ATTRIBUTE_TENSOR) {
        auto tensor = to_source_tensor(static_cast<const npu_source_tensor*>(attribute.value));
        tensor.data = copy_of(tensor.data.bytes);
        tensor.data.remember_digest();
        return tensor;
    }
    return std::visit([](auto value) { return SourceAttribute(std::move(value)); },
                      to_value(attribute));
}

void visit_verdicts(const Source& source, npu_placement_fn visit, void* context) {
    required(visit, "visit");
    std::uint32_t index = 0;
    for (const auto& [name, support] : check(source)) {
        const auto placement = to_placement(
            support.placement, source.bodies[0].operators[index].kind, name, support.reason);
        visit(context, index++, &placement);
    }
}

Source read_tflite(const SharedBytes& image) {
    if (!tflite::is_model(image.bytes)) {
        fail(ErrorKind::InvalidModel, "this is not a TFLite model");
    }
    return tflite::read_model(image);
}

// The bodies and the tensors of `other` come after those that it has.
void append(Source& source, Source other) {
    const auto first_tensor = static_cast<SourceIndex>(source.tensors.size());
    const auto first_body = static_cast<std::uint32_t>(source.bodies.size());
    const auto renumber = [&](SourceIndices& indices) {
        for (SourceIndex& index : indices) {
            index += index != kNoTensor ? first_tensor : 0;
        }
    };
    for (Body& body : other.bodies) {
        for (SourceOperator& op : body.operators) {
            renumber(op.inputs);
            renumber(op.outputs);
            renumber(op.intermediates);
            for (auto& [name, value] : op.attributes) {
                if (auto* called = std::get_if<BodyIndex>(&value)) {
                    called->number =
                        std::min<std::uint32_t>(called->number, INT32_MAX) + first_body;
                }
            }
        }
        renumber(body.inputs);
        renumber(body.outputs);
        source.bodies.push_back({std::move(body.operators), body.inputs, body.outputs});
    }
    std::ranges::move(other.tensors, std::back_inserter(source.tensors));
}

// Bytes that are equal for two sources only if the sources are.
struct Fingerprint {
    template <typename... Fields>
    void add_all(const Fields&... fields) {
        (add(fields), ...);
    }

    template <typename T>
    void add(const T& value) {
        if constexpr (std::is_scalar_v<T>) {
            bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
        } else if constexpr (std::is_scalar_v<typename T::value_type>) {
            const Digest digest = digest_of(std::as_bytes(std::span(value)));
            add_all(digest[0], digest[1]);
        } else {
            add(value.size());
            for (const auto& element : value) {
                add(element);
            }
        }
    }

    void add(std::monostate) {}
    void add(BodyIndex body) { add(body.number); }
    void add(const Body& body) { add_all(body.operators, body.inputs, body.outputs); }
    void add(const SourceAttributes::value_type& attribute) {
        add_all(attribute.first, attribute.second.index());
        std::visit([this](const auto& value) { add(value); }, attribute.second);
    }
    void add(const SourceTensor& t) {
        add_all(t.name, t.role, t.type, t.shape.has_value(), t.shape.value_or(Shape()),
                t.extent_names, t.quantization.scales, t.quantization.zero_points,
                t.quantization.axis, t.data.bytes, t.sparsity, t.problem);
    }
    void add(const SourceOperator& op) {
        add_all(op.kind, op.name, op.inputs, op.outputs, op.intermediates, op.attributes,
                op.custom_options);
    }

    std::string bytes;
};

SharedBytes fingerprint(const Source& source) {
    Fingerprint print;
    print.add_all(source.dialect == &onnx::dialect(), source.opset, source.tensors, source.bodies);
    for (const auto& library : source.kernels) {
        print.add(library->file().elf.bytes);
    }
    return copy_of(std::as_bytes(std::span(print.bytes)));
}

}  // namespace

npu_status npu_source_create(npu_dialect dialect, int64_t opset, npu_source** source) {
    return guarded([&] {
        required(source, "source");
        expect(dialect == NPU_DIALECT_TFLITE || dialect == NPU_DIALECT_ONNX,
               "there is no dialect {}", static_cast<std::uint32_t>(dialect));
        *source = new npu_source{
            {dialect == NPU_DIALECT_ONNX ? &onnx::dialect() : &tflite::dialect(), opset, true}};
    });
}

void npu_source_release(npu_source* source) {
    delete source;
}

npu_status npu_source_set_tensor(npu_source* source, uint32_t id, const npu_source_tensor* tensor) {
    return guarded([&] {
        SourceTensor described = to_source_tensor(tensor);
        const SourceIndex index = required(source, "source")->indices_of({&id, 1})[0];
        if (source->source.dialect == &tflite::dialect()) {
            tflite::spell_out_complex(described);
        }
        source->source.tensors[index] = std::move(described);
    });
}

npu_status npu_source_select_body(npu_source* source, uint32_t body) {
    return guarded([&] {
        std::vector<Body>& bodies = required(source, "source")->source.bodies;
        refuse_if(body >= kMaxNodes, "so many bodies");
        bodies.resize(std::max<std::size_t>(bodies.size(), body + 1));
        source->body = body;
    });
}

npu_status npu_source_add_kernels(npu_source* source, const npu_kernels* kernels) {
    return guarded(
        [&] { add_library(required(source, "source")->source.kernels, library_of(kernels)); });
}

npu_status npu_source_add_operator(npu_source* source, const npu_source_operator* op) {
    return guarded([&] {
        const npu_source_operator given = copy_in(op, "op");
        Source& own = required(source, "source")->source;
        expect(given.kind != nullptr || own.dialect == &tflite::dialect(), "its kind is null");
        std::vector<SourceOperator>& operators = own.bodies[source->body].operators;
        refuse_if(operators.size() == kMaxNodes, "so many operators");
        SourceOperator added{
            given.kind != nullptr ? onnx::full_type(text_of(given.domain), given.kind)
                                  : tflite::builtin_name(given.code),
            text_of(given.name),
            source->indices_of(array_of(given.inputs, given.input_count, "inputs"), true),
            source->indices_of(array_of(given.outputs, given.output_count, "outputs"), true),
            source->indices_of(
                array_of(given.intermediates, given.intermediate_count, "intermediates"), true),
            {},
            vector_of(static_cast<const std::uint8_t*>(given.custom_options),
                      given.custom_options_size, "custom_options")};
        for (const auto& each : array_of(given.attributes, given.attribute_count, "attributes")) {
            const std::string name = required(each.name, "name");
            added.attributes[name] = to_source_attribute(each);
        }
        operators.push_back(std::move(added));
    });
}

npu_status npu_source_set_interface(npu_source* source, const uint32_t* inputs,
                                    uint32_t input_count, const uint32_t* outputs,
                                    uint32_t output_count) {
    return guarded([&] {
        Body& own = required(source, "source")->source.bodies[source->body];
        std::tie(own.inputs, own.outputs) =
            std::pair{source->indices_of(array_of(inputs, input_count, "inputs")),
                      source->indices_of(array_of(outputs, output_count, "outputs"))};
    });
}

npu_status npu_source_check(const npu_source* source, npu_placement_fn visit, void* context) {
    return guarded([&] { visit_verdicts(required(source, "source")->source, visit, context); });
}

npu_status npu_source_compile(const npu_source* source, const npu_device* device,
                              const char* const* options, npu_program** program) {
    return guarded([&] {
        required(program, "program");
        const Source& own = required(source, "source")->source;
        const auto borrow = [&](const auto&) {
            return std::shared_ptr<const Source>(std::shared_ptr<void>(), &own);
        };
        *program = new npu_program(compile_model([&] { return fingerprint(own); }, borrow, device,
                                                 parse_options(options)));
    });
}

npu_status npu_tflite_check(const void* data, size_t size, npu_placement_fn visit, void* context) {
    return guarded(
        [&] { visit_verdicts(read_tflite(copy_of(bytes_of(data, size))), visit, context); });
}

npu_status npu_tflite_add_bodies(npu_source* source, const void* data, size_t size) {
    return guarded([&] {
        Source& own = required(source, "source")->source;
        expect(own.dialect == &tflite::dialect() && own.bodies.size() == 1,
               "the source is not TFLite's, or has bodies already");
        const SharedBytes image{nullptr, bytes_of(data, size)};
        const bool is_aligned = reinterpret_cast<std::uintptr_t>(data) % 8 == 0;
        append(own, read_tflite(is_aligned ? image : copy_of(image.bytes)));
    });
}
