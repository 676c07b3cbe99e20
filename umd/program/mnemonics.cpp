// SPDX-License-Identifier: MIT
#include "umd/program/mnemonics.hpp"

#include <hw/commands.h>

#include <initializer_list>

namespace npu::umd {
namespace {

// The names of the values from `first` on.
std::string pick(unsigned value, unsigned first, std::initializer_list<const char*> names) {
    return value - first < names.size() ? names.begin()[value - first]
                                        : "?" + std::to_string(value);
}

}  // namespace

std::string type_name(unsigned type) {
    return pick(
        type, NPU_TYPE_BOOL,
        {"bool", "u8", "i8", "u16", "i16", "u32", "i32", "i64", "i4", "f16", "bf16", "f32"});
}

std::string rounding_name(unsigned rounding) {
    return pick(rounding, NPU_ROUND_NONE, {"none", "single", "double", "fp64"});
}

std::string layout_name(unsigned layout) {
    return pick(layout, NPU_WEIGHTS_NK, {"nk", "kn", "packed"});
}

std::string function_name(unsigned function) {
    if (function >= NPU_FN_EXP) {
        return pick(function, NPU_FN_EXP,
                    {"exp", "log", "tanh", "erf", "sin", "cos", "pow", "logistic"});
    }
    if (function >= NPU_FN_SQRT) {
        return pick(function, NPU_FN_SQRT, {"sqrt", "floor", "ceil", "round_even", "round_away"});
    }
    if (function >= NPU_FN_AND) {
        return pick(function, NPU_FN_AND,
                    {"and", "or", "xor", "shift_left", "shift_left_sat", "shift_right",
                     "shift_right_round", "mul_q31", "count_leading_zeros"});
    }
    return pick(
        function, NPU_FN_MOVE,
        {"move", "add", "sub", "mul", "div", "floor_div", "floor_mod", "min", "max", "squared_diff",
         "abs", "neg", "equal", "not_equal", "less", "less_equal", "select", "clamp"});
}

std::string pool_name(unsigned kind) {
    return pick(kind, NPU_POOL_MAX, {"max", "average"});
}

std::string reduction_name(unsigned reduction) {
    return pick(reduction, NPU_REDUCE_SUM, {"sum", "product", "min", "max", "arg_min", "arg_max"});
}

std::string resize_name(unsigned mode) {
    return pick(mode, NPU_RESIZE_NEAREST, {"nearest", "fixed", "float"});
}

std::string use_name(unsigned use) {
    return pick(use, NPU_USE_INPUT, {"input", "output", "scratch", "private"});
}

}  // namespace npu::umd
