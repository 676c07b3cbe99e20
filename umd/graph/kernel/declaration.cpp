// SPDX-License-Identifier: MIT
// Joins a kernel's C parameters with its shapes, and checks the rules that involve both.
#include "umd/graph/kernel/declaration.hpp"

#include <hw/commands.h>

#include <algorithm>

#include "umd/graph/kernel/c_parameters.hpp"
#include "umd/graph/kernel/clauses.hpp"
#include "umd/graph/kernel/names.hpp"
#include "umd/graph/kernel/printable.hpp"
#include "umd/graph/kernel/tokens.hpp"

namespace npu::umd {
namespace {

using Role = KernelOperand::Role;

constexpr std::size_t kMaxName = 128;

void give_type(KernelOperand& operand, const std::vector<CParameter>& parameters) {
    const bool is_input = operand.role == Role::Input;
    const std::string subject = fmt::format("its {} '{}'", name_of(operand.role), operand.name);
    const std::string_view qualifier = is_input ? "const " : "";
    const auto parameter = std::ranges::find(parameters, operand.name, &CParameter::name);
    if (parameter == parameters.end()) {
        misdeclared("{} has no parameter: add one such as '{}float* {}'", subject, qualifier,
                    operand.name);
    }
    operand.type = parameter->type;
    operand.in_memory = parameter->form == CParameter::Form::Memory;
    const std::string pointer =
        fmt::format("{}{}* {}", qualifier, parameter->spelling, operand.name);
    if (!parameter->is_operand()) {
        misdeclared("{} is not a pointer: write '{}'", subject, pointer);
    }
    if (operand.role == Role::Scratch && !operand.type) {
        misdeclared("{} is void, so it has no size: write a type, as in 'float* {}'", subject,
                    operand.name);
    }
    if (operand.role == Role::Scratch && operand.in_memory) {
        misdeclared("{} is in SRAM, so it cannot be an NPU_MEMORY: write '{}'", subject, pointer);
    }
    if (parameter->is_const != is_input) {
        misdeclared("{} must {}be const: write '{}'", subject, is_input ? "" : "not ",
                    operand.in_memory ? fmt::format("NPU_MEMORY({}{}) {}", qualifier,
                                                    parameter->spelling, operand.name)
                                      : pointer);
    }
}

void check_counts(const KernelDeclaration& kernel) {
    if (kernel.operands.size() > NPU_KERNEL_OPERANDS) {
        misdeclared("it has {} inputs, outputs and scratch arrays, but may have at most {}",
                    kernel.operands.size(), NPU_KERNEL_OPERANDS);
    }
    if (kernel.count(Role::Output) > kMaxKernelOutputs) {
        misdeclared("it has {} outputs, but may have at most {}", kernel.count(Role::Output),
                    kMaxKernelOutputs);
    }
    if (kernel.cuts.size() > kMaxKernelCuts) {
        misdeclared("it cuts {} axes, but may cut at most {}", kernel.cuts.size(), kMaxKernelCuts);
    }
}

// A piece of the work must be a slice of each operand, which no other piece writes.
void check_cut(const std::string& axis, const KernelOperand& operand) {
    const auto refuse = [&](std::string_view why) {
        misdeclared("it cannot cut '{}', because its {} '{}' {}", axis, name_of(operand.role),
                    to_string(operand), why);
    };
    int uses = 0;
    for (const KernelDimension& dimension : operand.dimensions) {
        if (std::ranges::count(dimension.extent.names(), axis) == 0) {
            continue;
        }
        if (dimension.extent.name() == nullptr) {
            refuse(fmt::format("computes '{}' from it: a cut axis is a dimension by itself",
                               dimension.extent.text()));
        }
        if (++uses > 1) {
            refuse("has it twice");
        }
        if (operand.in_memory && &dimension != &operand.dimensions.front()) {
            refuse("is an NPU_MEMORY, which can only be cut along its first dimension");
        }
    }
    if (uses == 0 && operand.role == Role::Output) {
        refuse("does not have it: each piece must write a part of its own of every output");
    }
}

KernelDeclaration declare(std::string_view parameter_text, std::string_view shape_text) {
    TokenReader parameter_tokens(parameter_text, "its parameters");
    const std::vector<CParameter> parameters = parse_c_parameters(parameter_tokens);
    TokenReader shape_tokens(shape_text, "its shapes");
    KernelClauses clauses = KernelClauses::parse(shape_tokens);

    KernelDeclaration kernel;
    kernel.text = fmt::format("{}: {}", parameter_tokens.text_since(0), shape_tokens.text_since(0));
    kernel.operands = std::move(clauses.operands);
    kernel.cuts = std::move(clauses.cuts);
    kernel.uses_all_cores = clauses.uses_all_cores;
    kernel.budget = std::move(clauses.budget);
    check_counts(kernel);
    for (KernelOperand& operand : kernel.operands) {
        give_type(operand, parameters);
    }
    resolve_names(kernel, parameters, clauses.defaults);
    for (const KernelCut& cut : kernel.cuts) {
        for (const KernelOperand& operand : kernel.operands) {
            if (operand.role != Role::Scratch) {
                check_cut(cut.axis, operand);
            }
        }
    }
    return kernel;
}

}  // namespace

KernelDeclaration KernelDeclaration::parse(std::string_view name, std::string_view parameters,
                                           std::string_view shapes) {
    try {
        if (name.size() > kMaxName || !is_identifier(name)) {
            misdeclared("its name must be a C identifier of at most {} characters", kMaxName);
        }
        KernelDeclaration kernel = declare(parameters, shapes);
        kernel.name = name;
        return kernel;
    } catch (const Error& error) {
        fail(error.kind(), "kernel '{}': {}", printable(name, kMaxName), error.what());
    }
}

std::size_t KernelDeclaration::count(KernelOperand::Role role) const {
    return std::ranges::count(operands, role, &KernelOperand::role);
}

}  // namespace npu::umd
