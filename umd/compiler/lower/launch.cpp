// SPDX-License-Identifier: MIT
// Nodes that a function on the kernel cores computes.
#include <algorithm>
#include <bit>
#include <utility>

#include "umd/compiler/lower/lowering.hpp"

namespace npu::umd {
namespace {

std::uint32_t bits_of(double real) {
    return std::bit_cast<std::uint32_t>(static_cast<float>(real));
}

std::uint32_t value_of(const Lowering& l, const KernelParameter& parameter,
                       const Extents& extents) {
    const std::string& name = parameter.name;
    switch (parameter.kind) {
        using enum KernelParameter::Kind;
    case Attribute:
        return parameter.is_real ? bits_of(l.attributes().real(name))
                                 : static_cast<std::uint32_t>(l.attributes().integer(name));
    case Extent:
    case Total: return static_cast<std::uint32_t>(extents.at(name));
    case Scale: return bits_of(quantization_for(l, parameter));
    case ZeroPoint: return static_cast<std::int32_t>(quantization_for(l, parameter));
    case Type: return device_type(tensor_named(l, name).type);
    default: return 0;
    }
}

}  // namespace

void lower_launch(Lowering& l) {
    const KernelDeclaration& declared = l.node.op->kernel->declaration;
    kernel::Launch launch{l.node.op->kernel, bind_shapes(l).extents};
    for (const KernelParameter& parameter : declared.parameters) {
        launch.values.push_back(value_of(l, parameter, launch.extents));
    }

    std::vector<View> operands;
    std::vector<std::pair<View, View>> copies;  // of results whose place does not suit the kernel
    const std::size_t inputs = l.node.inputs.size();
    for (std::size_t i = 0; i < inputs + l.node.outputs.size(); ++i) {
        const KernelOperand& operand = declared.operands[i];
        const Shape shape = KernelDeclaration::shape_of(operand, launch.extents);
        if (element_count(shape) == 0) {
            operands.push_back({.type = (i < inputs ? l.input(i) : l.output(i - inputs)).type});
            continue;
        }
        View view = i < inputs ? l.in(i) : l.out(i - inputs);
        if (i >= inputs && (!view.reshaped(shape) || (operand.in_memory && !view.is_dense()))) {
            const View place = std::exchange(view, l.temporary(view.type, view.shape));
            copies.emplace_back(view, place);
        }
        operands.push_back(l.reshaped(operand.in_memory ? l.dense(view) : view, shape));
    }
    if (std::ranges::any_of(std::span(operands).subspan(inputs), &View::present)) {
        l.launch(std::move(launch), std::move(operands));
    }
    for (const auto& [result, place] : copies) {
        l.copy(result, place);
    }
}

}  // namespace npu::umd
