// SPDX-License-Identifier: MIT
// Operators on bits.
#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {
namespace {

Value shift(Mapping& m) {
    const auto direction = m.attribute<std::string>("direction");
    expect(direction == "LEFT" || direction == "RIGHT", "it has the unknown direction '{}'",
           direction);
    return apply(direction == "LEFT" ? "shift_left" : "shift_right", m.all_inputs(), {});
}

Value bit_cast(Mapping& m) {
    return apply("bit_cast", {m.in()}, {}, data_type(m.integer("to")));
}

}  // namespace

Mappers bit_mappers() {
    return {
        {"BitCast", bit_cast, "to"},       {"BitShift", shift, "direction"},
        {"BitwiseAnd", as("bitwise_and")}, {"BitwiseNot", as("bitwise_not")},
        {"BitwiseOr", as("bitwise_or")},   {"BitwiseXor", as("bitwise_xor")},
    };
}

}  // namespace npu::umd::onnx
