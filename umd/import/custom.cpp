// SPDX-License-Identifier: MIT
#include "umd/import/custom.hpp"

#include <flatbuffers/flexbuffers.h>
#include <fmt/ranges.h>

#include "umd/import/tflite/complex.hpp"

namespace npu::umd {
namespace {

// TensorFlow's converter passes on attributes of its own, such as T and _output_shapes.
bool is_tensorflows(std::string_view name) {
    return name.starts_with('T') || name.starts_with('_');
}

// TFLite's own operators have their names in capitals.
bool is_frameworks(const Source& source, std::string_view kind) {
    return source.dialect->describes_exactly
               ? kind.starts_with("com.microsoft.") || kind.starts_with("ai.onnx.")
               : kind.find_first_of("abcdefghijklmnopqrstuvwxyz") == kind.npos;
}

void read_options(const std::vector<std::uint8_t>& bytes, const Operator& op, Attributes& found) {
    if (bytes.empty()) {
        return;
    }
    std::vector<std::uint8_t> visited;
    expect(flexbuffers::VerifyBuffer(bytes.data(), bytes.size(), &visited) &&
               flexbuffers::GetRoot(bytes).IsMap(),
           "its options are no FlexBuffer map, which is where a kernel's attributes come from");
    const flexbuffers::Map map = flexbuffers::GetRoot(bytes).AsMap();
    for (std::size_t i = 0; i < map.size(); ++i) {
        const std::string_view name = map.Keys()[i].AsKey();
        const flexbuffers::Reference value = map.Values()[i];
        if (!op.has_attribute(name) && is_tensorflows(name)) {
            continue;
        }
        expect(value.IsNumeric() || value.IsBool(), "its option '{}' is no number", name);
        found.set(name, value.IsFloat() ? AttributeValue(value.AsDouble())
                                        : AttributeValue(value.AsInt64()));
    }
}

Attributes attributes_of(const SourceOperator& op, const Operator& kernel) {
    Attributes found;
    for (const auto& [name, value] : op.attributes) {
        const auto* integer = std::get_if<std::int64_t>(&value);
        const auto* real = std::get_if<double>(&value);
        expect(integer != nullptr || real != nullptr, "its attribute '{}' is no number", name);
        found.set(name, integer != nullptr ? AttributeValue(*integer) : AttributeValue(*real));
    }
    read_options(op.custom_options, kernel, found);
    return found;
}

}  // namespace

// Of ONNX's operators, only custom ones have a domain and a dot before their names.
const CoreKernel* custom_kernel(const Source& source, const Graph& graph, std::string_view kind) {
    const std::size_t dot = kind.rfind('.');
    if (dot == kind.npos && source.dialect->describes_exactly) {
        return nullptr;
    }
    return find_kernel(graph.kernels, std::string(kUserKernel).append(kind.substr(dot + 1)));
}

std::string why_no_kernel(const Source& source, const Graph& graph, std::string_view kind) {
    if (kind.find('.') == kind.npos && source.dialect->describes_exactly) {
        return find_kernel(graph.kernels, std::string(kUserKernel).append(kind)) == nullptr
                   ? ""
                   : fmt::format(
                         "to use the kernel {0}, the node needs a custom domain, as in "
                         "npu.{0}",
                         kind);
    }
    std::vector<std::string_view> names;
    for (const auto& library : graph.kernels) {
        for (const CoreKernel& kernel : library->kernels()) {
            names.emplace_back(kernel.declaration.name);
        }
    }
    return names.empty() || is_frameworks(source, kind)
               ? ""
               : fmt::format("no loaded kernel has that name (loaded: {})", fmt::join(names, ", "));
}

Value map_custom(OperatorMapping& m, const CoreKernel& kernel) {
    const std::size_t outputs = kernel.declaration.count(KernelOperand::Role::Output);
    expect(m.op.outputs.size() <= outputs, "it has {} outputs, and the kernel {} gives {}",
           m.op.outputs.size(), kernel.declaration.name, outputs);
    if (!m.tensors.source.dialect->describes_exactly) {
        tflite::check_complex_operands(m);
    }
    // Only a TFLite model says how an output is quantized.
    std::vector<Encoding> encodings;
    for (std::size_t i = 0; i < m.op.outputs.size() && m.op.outputs[i] != kNoTensor &&
                            !m.tensors.source.dialect->describes_exactly;
         ++i) {
        encodings.push_back(m.output(i).encoding());
    }
    return m.give(
        m.builder.add(kernel.kind, m.all_inputs(), attributes_of(m.op, kernel.op), encodings));
}

}  // namespace npu::umd
