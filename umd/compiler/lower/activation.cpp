// SPDX-License-Identifier: MIT
#include <cmath>

#include "umd/compiler/lower/quantized_functions.hpp"
#include "umd/compiler/lower/vector_math.hpp"

namespace npu::umd {
namespace {

constexpr auto kSqrt2OverPi = static_cast<float>(M_2_SQRTPI * M_SQRT1_2);
constexpr float kGeluCubic = 0.044715F;

bool is_real(const Lowering& l) {
    return is_float(l.input().type);
}

VectorMath math_for(Lowering& l) {
    return {l, compute_type_for(l.input().type)};
}

void look_up(Lowering& l, const StoredFunction& function) {
    Table(l, l.input().type, l.output().type, function).into(l.out(), l.in());
}

void sample(Lowering& l, const std::function<float(float)>& function) {
    look_up(l, sampled(l.input(), l.output(), function));
}

// One function of the vector engine; with quantization, it commutes with a positive scale.
template <npu_function kFunction>
void direct(Lowering& l) {
    const double factor = real_scale(l.input()) / real_scale(l.output());
    math_for(l).finish(kFunction, {centred(l)},
                       factor == 1 ? Scaling{} : Scaling::twice_rounded(factor));
}

void lower_exp(Lowering& l) {
    is_real(l) ? direct<NPU_FN_EXP>(l) : sample(l, [](float x) { return std::exp(x); });
}

void lower_log(Lowering& l) {
    if (is_real(l)) {
        return direct<NPU_FN_LOG>(l);
    }
    const Quantization& out = l.output().quantization;
    const float lowest =
        static_cast<float>(range_of(l.output().type).min - out.zero_point()) * out.scale();
    sample(l, [=](float x) { return x <= 0 ? lowest : std::log(x); });
}

void lower_rsqrt(Lowering& l) {
    if (is_real(l)) {
        const VectorMath f = math_for(l);
        f.finish(NPU_FN_DIV, {1, f(NPU_FN_SQRT, {l.in()})});
    } else if (l.input().type == DataType::Int16) {
        const float highest = 32767 * l.output().quantization.scale();
        sample(l, [=](float x) { return x <= 0 ? highest : 1 / std::sqrt(x); });
    } else {
        look_up(l, rsqrt_8bit(l.input().quantization, l.output().quantization));
    }
}

void lower_logistic(Lowering& l) {
    if (is_real(l)) {
        direct<NPU_FN_LOGISTIC>(l);
    } else if (l.input().type == DataType::Int16) {
        look_up(l, logistic_int16(l.input().quantization.scale()));
    } else {
        sample(l, [](float x) { return 1 / (1 + std::exp(-x)); });
    }
}

void lower_tanh(Lowering& l) {
    if (is_real(l)) {
        direct<NPU_FN_TANH>(l);
    } else if (l.input().type == DataType::Int16) {
        look_up(l, tanh_int16(l.input().quantization.scale()));
    } else {
        sample(l, [](float x) { return std::tanh(x); });
    }
}

void lower_hard_swish(Lowering& l) {
    if (!is_real(l)) {
        return look_up(l, hard_swish_8bit(l.input().quantization, l.output().quantization));
    }
    const VectorMath f = math_for(l);
    const View gate = f(NPU_FN_ADD, {l.in(), 3}, bounded_real(0, 6));
    f.finish(NPU_FN_DIV, {f(NPU_FN_MUL, {l.in(), gate}), 6});
}

void lower_leaky_relu(Lowering& l) {
    const auto alpha = static_cast<float>(l.attributes().real("alpha"));
    if (!is_real(l)) {
        return look_up(l, leaky_relu(l.input().quantization, l.output().quantization, alpha));
    }
    const VectorMath f = math_for(l);
    const View scaled = f(NPU_FN_MUL, {l.in(), alpha});
    if (alpha == 0) {
        // An infinity times 0 is NaN, which a maximum would pass on.
        return f.finish(NPU_FN_SELECT, {f(NPU_FN_LESS, {0, l.in()}), l.in(), scaled});
    }
    f.finish(alpha <= 1 ? NPU_FN_MAX : NPU_FN_MIN, {l.in(), scaled});
}

void lower_elu(Lowering& l) {
    if (!is_real(l)) {
        return sample(l, [](float x) { return x < 0 ? std::expm1(x) : x; });
    }
    // exp(x) - 1 = 2 t / (1 - t) with t = tanh(x / 2), which keeps its precision near 0.
    const VectorMath f = math_for(l);
    const View t = f(NPU_FN_TANH, {f(NPU_FN_MUL, {l.in(), 0.5F}, bounded_real(-HUGE_VALF, 0))});
    const View negative = f(NPU_FN_DIV, {f(NPU_FN_ADD, {t, t}), f(NPU_FN_SUB, {1, t})});
    f.finish(NPU_FN_ADD, {f(NPU_FN_MAX, {0, l.in()}), negative});
}

void lower_gelu(Lowering& l) {
    const bool approximate = l.attributes().flag("approximate");
    if (!is_real(l)) {
        return sample(l, [=](float x) {
            return approximate
                       ? 0.5F * x * (1 + std::tanh(kSqrt2OverPi * (x + kGeluCubic * x * x * x)))
                       : 0.5F * x * std::erfc(x * static_cast<float>(-M_SQRT1_2));
        });
    }
    const VectorMath f = math_for(l);
    const View x = l.in();
    View curve;
    if (approximate) {
        const View square = f(NPU_FN_MUL, {f(NPU_FN_MUL, {x, x}), kGeluCubic * kSqrt2OverPi});
        curve = f(NPU_FN_TANH, {f(NPU_FN_MUL, {f(NPU_FN_ADD, {square, kSqrt2OverPi}), x})});
    } else {
        curve = f(NPU_FN_ERF, {f(NPU_FN_MUL, {x, static_cast<float>(M_SQRT1_2)})});
    }
    f.finish(NPU_FN_MUL, {f(NPU_FN_MUL, {x, 0.5F}), f(NPU_FN_ADD, {curve, 1})});
}

}  // namespace

Lowerers activation_lowerers() {
    return {
        {"abs", direct<NPU_FN_ABS>},
        {"ceil", direct<NPU_FN_CEIL>},
        {"clamp", direct<NPU_FN_MOVE>},
        {"cos", direct<NPU_FN_COS>},
        {"elu", lower_elu},
        {"erf", direct<NPU_FN_ERF>},
        {"exp", lower_exp},
        {"floor", direct<NPU_FN_FLOOR>},
        {"gelu", lower_gelu},
        {"hard_swish", lower_hard_swish},
        {"leaky_relu", lower_leaky_relu},
        {"log", lower_log},
        {"logistic", lower_logistic},
        {"neg", direct<NPU_FN_NEG>},
        {"round", direct<NPU_FN_ROUND_EVEN>},
        {"rsqrt", lower_rsqrt},
        {"sin", direct<NPU_FN_SIN>},
        {"sqrt", direct<NPU_FN_SQRT>},
        {"tanh", lower_tanh},
    };
}

}  // namespace npu::umd
