// SPDX-License-Identifier: MIT
#include "umd/graph/kernel/library.hpp"

#include <algorithm>

#include "umd/common/error.hpp"

namespace npu::umd {
namespace {

using Role = KernelOperand::Role;

const KernelDeclaration& declaration_of(const NodeView& view) {
    return view.node.op->kernel->declaration;
}

std::vector<Shape> infer(const NodeView& view) {
    const KernelDeclaration& declared = declaration_of(view);
    for (std::size_t i = 0; i < view.node.inputs.size(); ++i) {
        const KernelOperand& operand = declared.operands[i];
        if (const DataType type = view.input(i).type; operand.type.value_or(type) != type) {
            fail(ErrorKind::Unsupported, "its input '{}' is {}, but the kernel {} takes {}",
                 operand.name, name_of(type), declared.name, name_of(*operand.type));
        }
    }
    return bind_shapes(view).outputs;
}

constexpr Constraint kDeclaredOutputs{
    "The outputs have the types that the kernel declares.", [](const NodeView& view) {
        for (std::size_t i = 0; i < view.node.outputs.size(); ++i) {
            if (view.output(i).type != output_encoding(view, i).type) {
                return false;
            }
        }
        return true;
    }};

constexpr Constraint kOneScale{
    "An operand whose scale or zero point the kernel takes has only one.",
    [](const NodeView& view) {
        const KernelDeclaration& declared = declaration_of(view);
        return std::ranges::none_of(declared.parameters, [&](const KernelParameter& parameter) {
            return parameter.is_quantization() &&
                   tensor_named(view, parameter.name).quantization.per_channel();
        });
    }};

// It throws, so that the reason can name the attribute.
constexpr Constraint kKnownQuantization{
    "A scale or zero point that the kernel takes is the operand's own, or else an attribute.",
    [](const NodeView& view) {
        for (const KernelParameter& parameter : declaration_of(view).parameters) {
            if (parameter.is_quantization()) {
                quantization_for(view, parameter);
            }
        }
        return true;
    }};

Operator operator_for(const CoreKernel& kernel) {
    const KernelDeclaration& declared = kernel.declaration;
    const std::size_t inputs = declared.count(Role::Input);
    Operator op{kernel.kind, declared.text, {inputs, inputs}};
    for (const KernelAttribute& each : declared.attributes) {
        op.attributes.push_back({each.name, each.is_real ? attribute::Real : attribute::Integer,
                                 each.fallback, each.least, each.most});
        op.attributes.back().may_be_absent = each.is_quantization;
    }
    op.infer = infer;
    op.constraints = {kDeclaredOutputs, kOneScale, kKnownQuantization};
    op.kernel = &kernel;
    return op;
}

}  // namespace

KernelLibrary::KernelLibrary(const SharedBytes& elf, std::string_view prefix)
    : file_(KernelFile::read(elf)) {
    for (const auto& [declaration, address] : file_.entries) {
        CoreKernel& kernel = kernels_.emplace_back(
            CoreKernel{file_, declaration, address, std::string(prefix) + declaration.name});
        kernel.op = operator_for(kernel);
    }
}

const CoreKernel* find_kernel(const KernelLibraries& libraries, std::string_view kind) {
    for (const auto& library : libraries) {
        const auto found = std::ranges::find(library->kernels(), kind, &CoreKernel::kind);
        if (found != library->kernels().end()) {
            return &*found;
        }
    }
    return nullptr;
}

void add_library(KernelLibraries& libraries, std::shared_ptr<const KernelLibrary> library) {
    for (const CoreKernel& kernel : library->kernels()) {
        if (const CoreKernel* other = find_kernel(libraries, kernel.kind)) {
            expect(std::ranges::equal(other->file.elf.bytes, kernel.file.elf.bytes),
                   "two files have a kernel named {}", kernel.declaration.name);
            return;
        }
    }
    libraries.push_back(std::move(library));
}

KernelShapes bind_shapes(const NodeView& view) {
    std::vector<Shape> shapes;
    shapes.reserve(view.node.inputs.size());
    for (const TensorId id : view.node.inputs) {
        shapes.push_back(view.graph.tensor(id).shape);
    }
    return declaration_of(view).bind(shapes, view.attributes());
}

Encoding output_encoding(const NodeView& view, std::size_t index) {
    const KernelOperand& operand = declaration_of(view).operands[view.node.inputs.size() + index];
    const Tensor& first = view.input();
    if (operand.type || first.quantization.per_channel()) {
        return operand.type.value_or(first.type);
    }
    return first.encoding();
}

double quantization_for(const NodeView& view, const KernelParameter& parameter) {
    const Quantization& own = tensor_named(view, parameter.name).quantization;
    const std::string name = parameter.attribute();
    if (!own.present()) {
        expect(view.attributes().has(name),
               "its operand '{}' has no quantization, so it needs the attribute '{}'",
               parameter.name, name);
        return view.attributes().real(name);
    }
    if (parameter.kind == KernelParameter::Kind::Scale) {
        const auto given = static_cast<float>(view.attributes().real(name, own.scale()));
        expect(given == own.scale(), "its attribute '{}' is {}, but '{}' has the scale {}", name,
               given, parameter.name, own.scale());
        return own.scale();
    }
    const std::int64_t given = view.attributes().integer(name, own.zero_point());
    expect(given == own.zero_point(), "its attribute '{}' is {}, but '{}' has the zero point {}",
           name, given, parameter.name, own.zero_point());
    return own.zero_point();
}

const Tensor& tensor_named(const NodeView& view, std::string_view name) {
    const auto& operands = declaration_of(view).operands;
    const std::size_t index =
        std::ranges::find(operands, name, &KernelOperand::name) - operands.begin();
    const std::size_t inputs = view.node.inputs.size();
    return index < inputs ? view.input(index) : view.output(index - inputs);
}

}  // namespace npu::umd
