// SPDX-License-Identifier: MIT
// The parameter list of a kernel's C function, apart from what its shapes make of it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "umd/graph/kernel/tokens.hpp"
#include "umd/graph/types.hpp"

namespace npu::umd {

struct CParameter {
    enum class Form { Scalar, Pointer, Memory };

    std::string name;
    Form form = Form::Scalar;
    std::optional<DataType> type;  // of a scalar or of the elements; none for void
    std::string spelling;          // of that type, without const
    bool is_const = false;         // likewise of a scalar or of the elements

    bool is_operand() const { return form != Form::Scalar; }
    bool is_real() const { return !is_operand() && type == DataType::Float32; }
};

// Reads "(...)" to the end. The names differ, a scalar is a float or an integer of at most 32 bits,
// and a launch can pass them all. Throws InvalidModel.
std::vector<CParameter> parse_c_parameters(TokenReader& tokens);

}  // namespace npu::umd
