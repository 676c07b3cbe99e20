// SPDX-License-Identifier: MIT
// The syntax of a kernel's shapes, apart from what the names in them mean.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "umd/graph/kernel/declaration.hpp"
#include "umd/graph/kernel/tokens.hpp"

namespace npu::umd {

struct KernelClauses {
    struct Default {
        std::string name;
        AttributeValue value;  // an integer, or a real within a float's range
        std::string text;      // of the value
    };

    // Reads to the end. No operand, cut or default comes twice. Throws InvalidModel.
    static KernelClauses parse(TokenReader& tokens);

    std::vector<KernelOperand> operands;  // inputs, outputs, then scratch; without their types
    std::vector<KernelCut> cuts;
    std::vector<Default> defaults;
    bool uses_all_cores = false;
    std::optional<Expression> budget;
};

// For messages.
std::string_view name_of(KernelOperand::Role role);   // "input"
std::string to_string(const KernelOperand& operand);  // "x[n..., 2 * k]"

}  // namespace npu::umd
