// SPDX-License-Identifier: MIT
// Functions of one number, and the gated units that are made of them.
#include <cmath>

#include "plugins/ggml/ops/ops.hpp"

namespace npu::ggml {
namespace {

constexpr double kQuickGeluSlope = 1.702;

Value by_sign(Builder& b, const Value& x, const Value& if_positive, const Value& otherwise) {
    return b.select(b.compare("less", b.constant(0.0F), x), if_positive, otherwise);
}

Value step(Builder& b, const Value& x) {
    return by_sign(b, x, b.constant(1.0F), b.constant(0.0F));
}

Value swish(Builder& b, const Value& x, double slope) {
    return b.compute("mul", {x, b.compute("logistic", {b.by("mul", x, slope)})});
}

Value hard_sigmoid(Builder& b, const Value& x) {
    return b.by("minimum", b.by("maximum", b.by("div", b.by("add", x, 3), 6), 0), 1);
}

// Towards zero, after x has grown by `outwards`.
Value truncated(Builder& b, const Value& x, double outwards) {
    return by_sign(b, x, b.compute("floor", {b.by("add", x, outwards)}),
                   b.compute("ceil", {b.by("sub", x, outwards)}));
}

Value xielu(Builder& b, const ggml_tensor& node, const Value& x) {
    enum Parameter { kNegative = 1, kPositive, kSlope, kEpsilon };
    const auto real = [&](Parameter which) { return ggml_get_op_params_f32(&node, which); };
    const Value above = b.compute("mul", {b.by("mul", x, real(kPositive)), x});
    const Value curve = b.compute("expm1", {b.by("minimum", x, real(kEpsilon))});
    const Value below = b.by("mul", b.compute("sub", {curve, x}), real(kNegative));
    return b.compute("add", {by_sign(b, x, above, below), b.by("mul", x, real(kSlope))});
}

Value activation(Builder& b, ggml_unary_op function, const Value& x) {
    switch (function) {
    case GGML_UNARY_OP_ABS: return b.compute("abs", {x});
    case GGML_UNARY_OP_NEG: return b.compute("neg", {x});
    case GGML_UNARY_OP_STEP: return step(b, x);
    case GGML_UNARY_OP_SGN: return b.compute("sub", {step(b, x), step(b, b.compute("neg", {x}))});
    case GGML_UNARY_OP_FLOOR: return b.compute("floor", {x});
    case GGML_UNARY_OP_CEIL: return b.compute("ceil", {x});
    case GGML_UNARY_OP_TRUNC: return truncated(b, x, 0);
    // A whole half would round the number just below it up.
    case GGML_UNARY_OP_ROUND: return truncated(b, x, std::nextafter(0.5F, 0.0F));
    case GGML_UNARY_OP_EXP: return b.compute("exp", {x});
    case GGML_UNARY_OP_EXPM1: return b.compute("expm1", {x});
    case GGML_UNARY_OP_SOFTPLUS: return b.compute("softplus", {x});
    case GGML_UNARY_OP_ELU: return b.compute("elu", {x});
    // As on the CPU, a NaN gives 0.
    case GGML_UNARY_OP_RELU: return b.by("maximum", x, 0);
    case GGML_UNARY_OP_SIGMOID: return b.compute("logistic", {x});
    case GGML_UNARY_OP_HARDSIGMOID: return hard_sigmoid(b, x);
    case GGML_UNARY_OP_HARDSWISH: return b.compute("mul", {x, hard_sigmoid(b, x)});
    case GGML_UNARY_OP_TANH: return b.compute("tanh", {x});
    case GGML_UNARY_OP_SILU: return b.compute("silu", {x});
    case GGML_UNARY_OP_GELU: return b.compute("gelu", {x}, {{"approximate", std::int64_t{1}}});
    case GGML_UNARY_OP_GELU_ERF: return b.compute("gelu", {x});
    case GGML_UNARY_OP_GELU_QUICK: return swish(b, x, kQuickGeluSlope);
    default: throw Unsupported("the NPU's backend lacks this function");
    }
}

Value gated(Builder& b, const ggml_tensor& node, const Value& gate, const Value& x) {
    const auto plainly = [&](ggml_unary_op function) {
        return b.compute("mul", {activation(b, function, gate), x});
    };
    const auto within_limit = [&](double slope, double bias) {
        const double limit = ggml_get_op_params_f32(&node, 3);
        const Value bounded = b.compute("clamp", {x}, {{"min", -limit}, {"max", limit}});
        return b.compute("mul", {swish(b, b.compute("clamp", {gate}, {{"max", limit}}), slope),
                                 b.by("add", bounded, bias)});
    };
    switch (ggml_get_glu_op(&node)) {
    case GGML_GLU_OP_REGLU: return plainly(GGML_UNARY_OP_RELU);
    case GGML_GLU_OP_GEGLU: return plainly(GGML_UNARY_OP_GELU);
    case GGML_GLU_OP_GEGLU_ERF: return plainly(GGML_UNARY_OP_GELU_ERF);
    case GGML_GLU_OP_GEGLU_QUICK: return plainly(GGML_UNARY_OP_GELU_QUICK);
    case GGML_GLU_OP_SWIGLU: return plainly(GGML_UNARY_OP_SILU);
    case GGML_GLU_OP_SWIGLU_OAI: return within_limit(ggml_get_op_params_f32(&node, 2), 1);
#ifdef NPU_HAS_GGML_GLU_OP_SWIGLU_CLAMP
    case GGML_GLU_OP_SWIGLU_CLAMP: return within_limit(1, 0);
#endif
    default: throw Unsupported("the NPU's backend lacks this gate");
    }
}

}  // namespace

void function(Builder& b, const ggml_tensor& node) {
    const Value x = b.read(*node.src[0]);
    switch (node.op) {
    case GGML_OP_SQR: return b.finish(b.compute("mul", {x, x}));
    case GGML_OP_SQRT: return b.finish(b.compute("sqrt", {x}));
    case GGML_OP_LOG: return b.finish(b.compute("log", {x}));
    case GGML_OP_SIN: return b.finish(b.compute("sin", {x}));
    case GGML_OP_COS: return b.finish(b.compute("cos", {x}));
    default: b.finish(b.compute("leaky_relu", {x}, {{"alpha", ggml_get_op_params_f32(&node, 0)}}));
    }
}

void unary(Builder& b, const ggml_tensor& node) {
    const ggml_unary_op function = ggml_get_unary_op(&node);
    const Value x = b.read(*node.src[0]);
    b.finish(function == GGML_UNARY_OP_XIELU ? xielu(b, node, x) : activation(b, function, x));
}

void gated_unit(Builder& b, const ggml_tensor& node) {
    // With one source, the gate and what it lets through are the halves of each row.
    const auto half = [&](int which) {
        if (node.src[1] != nullptr) {
            return b.read(*node.src[which]);
        }
        const bool swapped = ggml_get_op_params_i32(&node, 1) != 0;
        const std::int64_t begin = (which == 1) != swapped ? node.ne[0] : 0;
        return b.read(Layout::of(*node.src[0]).sliced(3, begin, node.ne[0]));
    };
    const Value gate = half(0);
    b.finish(gated(b, node, gate, half(1)));
}

}  // namespace npu::ggml
