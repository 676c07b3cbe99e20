// SPDX-License-Identifier: MIT
#include <algorithm>
#include <cmath>

#include "umd/compiler/lower/vector_math.hpp"
#include "umd/graph/elements.hpp"

namespace npu::umd {
namespace {

bool is_quantized(const Lowering& l) {
    return l.input().quantization.present();
}

double input_scale(const Lowering& l, std::size_t index) {
    return real_scale(l.input(index));
}

double output_scale(const Lowering& l) {
    return real_scale(l.output());
}

// Works on stored values, whatever they stand for.
template <npu_function kFunction>
void direct(Lowering& l) {
    Terms terms;
    for (std::size_t i = 0; i < l.node.inputs.size(); ++i) {
        terms.emplace_back(l.in(i));
    }
    const DataType type = terms.back().view.type;
    const Tensor& output = l.output();
    const npu_result result = output.type == DataType::Bool   ? flag_result()
                              : output.quantization.present() ? saturating(type)
                                                              : result_for(output, l.attributes());
    VectorMath(l, compute_type_for(type)).into(l.out(), kFunction, terms, result);
}

void require_nonzero(Lowering& l, std::size_t index, std::string message) {
    const Tensor& tensor = l.input(index);
    if (element_count(tensor.shape) == 0 ||
        (tensor.is_constant() && std::ranges::count(integer_values(tensor), 0) == 0)) {
        return;
    }
    const View zeros =
        VectorMath(l, compute_type_for(tensor.type))(NPU_FN_EQUAL, {l.in(index), 0}, flag_result());
    l.fail_unless_zero(VectorMath(l, DataType::Int32)
                           .reduce(NPU_REDUCE_MAX, zeros, std::vector(zeros.rank(), true)),
                       std::move(message));
}

void lower_require(Lowering& l) {
    require_nonzero(l, 1, l.attributes().text("message"));
    l.set_out(l.in());
}

template <npu_function kFunction>
void divide(Lowering& l) {
    if (!is_float(l.output().type)) {
        require_nonzero(l, 1, "integer division by zero");
    }
    direct<kFunction>(l);
}

// The engine gives b if either operand is NaN.
template <npu_function kFunction>
void extreme(Lowering& l) {
    if (!is_float(l.output().type) || l.attributes().text("nan") == "second") {
        return direct<kFunction>(l);
    }
    const VectorMath f(l, DataType::Float32);
    f.finish(NPU_FN_SELECT, {f.is_nan(l.in(0)), l.in(0), f(kFunction, {l.in(0), l.in(1)})});
}

// Brings both inputs to one scale, twice the larger of theirs, with `headroom` more bits.
Terms on_common_scale(Lowering& l, int headroom, double& common) {
    common = 2 * std::max(input_scale(l, 0), input_scale(l, 1));
    return {centred(l, 0, Scaling::twice_rounded(input_scale(l, 0) / common, headroom)),
            centred(l, 1, Scaling::twice_rounded(input_scale(l, 1) / common, headroom))};
}

// Where all the scales are powers of two, each input is just shifted to the output's.
Term shifted(Lowering& l, std::size_t index) {
    const auto shift = static_cast<int>(std::round(std::log2(input_scale(l, index))) -
                                        std::round(std::log2(output_scale(l))));
    return centred(l, index, Scaling::twice_rounded({1 << 30, shift}, 1));
}

template <npu_function kFunction>
void add_or_sub(Lowering& l) {
    if (!is_quantized(l)) {
        return direct<kFunction>(l);
    }
    const VectorMath i32(l, DataType::Int32);
    if (l.attributes().flag("shift_only")) {
        return i32.finish(kFunction, {shifted(l, 0), shifted(l, 1)});
    }
    const int headroom = l.output().type == DataType::Int16 ? 15 : 20;
    double common = 0;
    const Terms terms = on_common_scale(l, headroom, common);
    i32.finish(kFunction, terms,
               Scaling::twice_rounded(common / std::ldexp(output_scale(l), headroom)));
}

void lower_squared_difference(Lowering& l) {
    if (!is_quantized(l)) {
        return direct<NPU_FN_SQUARED_DIFF>(l);
    }
    constexpr int kHeadroom = 7;
    double common = 0;
    const Terms terms = on_common_scale(l, kHeadroom, common);
    VectorMath(l, DataType::Int32)
        .finish(
            NPU_FN_SQUARED_DIFF, terms,
            Scaling::twice_rounded(common * common / std::ldexp(output_scale(l), 2 * kHeadroom)));
}

Scaling product_scaling(const Lowering& l) {
    return Scaling::twice_rounded(input_scale(l, 0) * input_scale(l, 1) / output_scale(l));
}

void lower_mul(Lowering& l) {
    if (!is_quantized(l)) {
        return direct<NPU_FN_MUL>(l);
    }
    VectorMath(l, DataType::Int32)
        .finish(NPU_FN_MUL, {centred(l, 0), centred(l, 1)}, product_scaling(l));
}

// Exporters write the square in a norm, and the cube in GELU, as powers.
void lower_pow(Lowering& l) {
    const Tensor& exponent = l.input(1);
    const float times =
        exponent.is_constant() && element_count(exponent.shape) == 1 ? real_values(exponent)[0] : 0;
    if (times != 2 && times != 3) {
        return direct<NPU_FN_POW>(l);
    }
    const VectorMath f(l, DataType::Float32);
    f.finish(NPU_FN_MUL, {times == 2 ? l.in() : f(NPU_FN_MUL, {l.in(), l.in()}), l.in()});
}

void lower_prelu(Lowering& l) {
    const VectorMath math(l, compute_type_for(l.input().type));
    if (!is_quantized(l)) {
        return math.finish(NPU_FN_SELECT, {math(NPU_FN_LESS_EQUAL, {0, l.in()}), l.in(),
                                           math(NPU_FN_MUL, {l.in(), l.in(1)})});
    }
    // One of the two sides is always 0, so their sum is exact.
    const Term positive{math(NPU_FN_MAX, {0, centred(l)}), 0,
                        Scaling::twice_rounded(input_scale(l, 0) / output_scale(l))};
    const Term negative{math(NPU_FN_MUL, {math(NPU_FN_MIN, {0, centred(l)}), centred(l, 1)}), 0,
                        product_scaling(l)};
    math.finish(NPU_FN_ADD, {positive, negative});
}

// The floor of the true quotient. Dividing in fp32 may round up to a whole number, which the exact
// remainder shows by being most of the divisor.
void lower_floor_div(Lowering& l) {
    if (!is_float(l.output().type)) {
        return divide<NPU_FN_FLOOR_DIV>(l);
    }
    const VectorMath f(l, DataType::Float32);
    const View a = l.in(0);
    const View b = l.in(1);
    const View quotient = f(NPU_FN_DIV, {a, b});
    const View whole = f(NPU_FN_FLOOR_DIV, {a, b});
    const View fraction = f(NPU_FN_DIV, {f(NPU_FN_FLOOR_MOD, {a, b}), b});
    const View rounded_up =
        f(NPU_FN_MUL, {f(NPU_FN_EQUAL, {whole, quotient}), f(NPU_FN_LESS, {0.5F, fraction})});
    // Beyond this, the rounded quotient is as near as fp32 comes.
    const View countable = f(NPU_FN_LESS_EQUAL, {f(NPU_FN_ABS, {whole}), 0x1p24F});
    f.finish(NPU_FN_SUB, {whole, f(NPU_FN_MUL, {rounded_up, countable})});
}

template <npu_function kFunction>
void compare(Lowering& l) {
    if (!is_quantized(l)) {
        return direct<kFunction>(l);
    }
    const auto real = [&](std::size_t index) {
        return centred(l, index, Scaling::twice_rounded(input_scale(l, index), 8));
    };
    VectorMath(l, DataType::Int32).finish(kFunction, {real(0), real(1)});
}

void lower_logical_not(Lowering& l) {
    VectorMath(l, DataType::Int32).finish(NPU_FN_EQUAL, {l.in(), 0});
}

// The engine clamps a count to its own width, but one outside the type's shifts every bit out.
void lower_shift_left(Lowering& l) {
    const VectorMath math(l, compute_type_for(l.input().type));
    const View excess = math(NPU_FN_AND, {l.in(1), -8 * size_of(l.input().type)});
    math.finish(NPU_FN_SELECT, {excess, 0, math(NPU_FN_SHIFT_LEFT, {l.in(), l.in(1)})});
}

void lower_shift_right(Lowering& l) {
    const VectorMath math(l, compute_type_for(l.input().type));
    const View count = math(NPU_FN_SELECT, {math(NPU_FN_LESS, {l.in(1), 0}), 64, l.in(1)});
    math.finish(NPU_FN_SHIFT_RIGHT, {l.in(), count});
}

}  // namespace

Lowerers arithmetic_lowerers() {
    return {
        {"add", add_or_sub<NPU_FN_ADD>},
        {"sub", add_or_sub<NPU_FN_SUB>},
        {"mul", lower_mul},
        {"div", divide<NPU_FN_DIV>},
        {"floor_div", lower_floor_div},
        {"floor_mod", divide<NPU_FN_FLOOR_MOD>},
        {"maximum", extreme<NPU_FN_MAX>},
        {"minimum", extreme<NPU_FN_MIN>},
        {"pow", lower_pow},
        {"prelu", lower_prelu},
        {"squared_difference", lower_squared_difference},
        {"equal", compare<NPU_FN_EQUAL>},
        {"not_equal", compare<NPU_FN_NOT_EQUAL>},
        {"less", compare<NPU_FN_LESS>},
        {"less_equal", compare<NPU_FN_LESS_EQUAL>},
        {"logical_and", direct<NPU_FN_AND>},
        {"logical_or", direct<NPU_FN_OR>},
        {"logical_not", lower_logical_not},
        {"bitwise_and", direct<NPU_FN_AND>},
        {"bitwise_or", direct<NPU_FN_OR>},
        {"bitwise_xor", direct<NPU_FN_XOR>},
        {"shift_left", lower_shift_left},
        {"shift_right", lower_shift_right},
        {"select", direct<NPU_FN_SELECT>},
        {"require", lower_require},
    };
}

}  // namespace npu::umd
