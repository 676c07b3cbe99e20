// SPDX-License-Identifier: MIT
// Turns the C structs that LiteRT parses an operator's options into back into the file's tables.
#pragma once

#include <cstdint>
#include <variant>
#include <vector>

namespace npu::litert {

// std::monostate holds the place of a field that is left out.
using Field =
    std::variant<std::monostate, std::uint8_t, std::int32_t, float, std::vector<std::int32_t>>;

struct OptionsTable {
    std::uint8_t type = 0;      // in the schema's BuiltinOptions union; 0 for none
    std::vector<Field> fields;  // in the schema's order
};

// Gives no table for an operator whose options the importer does not read.
OptionsTable options_of(std::int32_t code, int version, const void* builtin_data);

}  // namespace npu::litert
