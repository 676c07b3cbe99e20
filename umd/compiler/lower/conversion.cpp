// SPDX-License-Identifier: MIT
#include <cmath>

#include "umd/compiler/lower/vector_math.hpp"

namespace npu::umd {
namespace {

// A tensor's scale and zero point, as numbers or as vectors along its quantized axis.
struct Affine {
    Term scale;
    Term zero_point;
};

Affine affine_of(Lowering& l, const Tensor& tensor) {
    const Quantization& q = tensor.quantization;
    if (!q.per_channel()) {
        return {q.scale(), q.zero_point()};
    }
    Shape along(tensor.shape.size(), 1);
    along[q.axis] = tensor.shape[q.axis];
    const Integers zero_points(q.zero_points.begin(), q.zero_points.end());
    return {l.reshaped(l.reals(q.scales), along),
            l.reshaped(l.integers(DataType::Int32, zero_points), along)};
}

void lower_cast(Lowering& l) {
    const DataType to = l.output().type;
    // An int32 rounds alike on its way in and out, and in fp32 the cast can join what follows it.
    const bool in_floats = is_float(to) && l.input().type == DataType::Int32;
    const VectorMath math(l, compute_type_for(in_floats ? to : l.input().type));
    if (to == DataType::Bool) {
        math.into(l.out(), NPU_FN_NOT_EQUAL, {l.in(), 0}, flag_result());
    } else if (is_float(l.input().type) && !is_float(to) && l.attributes().flag("saturate")) {
        // The minimum changes nothing but a NaN.
        math.into(l.out(), NPU_FN_MIN, {l.in(), HUGE_VALF}, saturating(to));
    } else {
        math.into(l.out(), NPU_FN_MOVE, {l.in()}, plain_result(to));
    }
}

void lower_quantize(Lowering& l) {
    const Quantization& out = l.output().quantization;
    if (!is_float(l.input().type)) {
        const double factor = real_scale(l.input()) / out.scale();
        VectorMath(l, DataType::Int32)
            .finish(NPU_FN_MOVE, {centred(l)}, Scaling::twice_rounded(factor));
        return;
    }
    const VectorMath f(l, DataType::Float32);
    const Affine affine = affine_of(l, l.output());
    const View x =
        l.attributes().flag("nan_is_least") ? f(NPU_FN_MAX, {l.in(), -HUGE_VALF}) : l.in();
    const View steps = f(NPU_FN_DIV, {x, affine.scale});
    const npu_function round =
        l.attributes().text("ties") == "even" ? NPU_FN_ROUND_EVEN : NPU_FN_ROUND_AWAY;
    if (out.per_channel()) {
        f.into(l.out(), NPU_FN_ADD, {f(round, {steps}), affine.zero_point},
               saturating(l.output().type));
    } else {
        f.finish(round, {steps});
    }
}

void lower_dequantize(Lowering& l) {
    const VectorMath f(l, DataType::Float32);
    const Affine affine = affine_of(l, l.input());
    const Term steps = l.input().quantization.per_channel()
                           ? f(NPU_FN_SUB, {l.in(), affine.zero_point})
                           : centred(l);
    f.finish(NPU_FN_MUL, {steps, affine.scale});
}

}  // namespace

Lowerers conversion_lowerers() {
    return {{"cast", lower_cast}, {"quantize", lower_quantize}, {"dequantize", lower_dequantize}};
}

}  // namespace npu::umd
