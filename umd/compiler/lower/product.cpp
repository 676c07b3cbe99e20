// SPDX-License-Identifier: MIT
#include "umd/compiler/lower/product.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "umd/compiler/lower/vector_math.hpp"

namespace npu::umd {
namespace {

std::int64_t channels_of(const Lowering& l) {
    return l.output().shape.back();
}

View bias_as(Lowering& l, DataType type) {
    if (!l.has_input(2)) {
        return {};
    }
    const View bias = l.reshaped(l.in(2), {channels_of(l)});
    return bias.type == type ? bias : VectorMath(l, type)(NPU_FN_MOVE, {bias});
}

Scaling channel_scaling(const Lowering& l, Requantization requantization, DataType accumulator,
                        std::size_t channel) {
    const Tensor& weights = l.input(1);
    const double factor =
        real_scale(l.input()) * weights.quantization.scale(channel) / real_scale(l.output());
    if (requantization == Requantization::ThroughFp64 && weights.type != DataType::Int16) {
        return Scaling::through_fp64(factor);
    }
    return accumulator == DataType::Int64 ? Scaling::wide(factor) : Scaling::twice_rounded(factor);
}

Product quantized_product(Lowering& l, Requantization requantization) {
    const Quantization& weights = l.input(1).quantization;
    const bool narrow_bias = l.has_input(2) && l.input(2).type == DataType::Int32;
    const bool wide =
        l.input(1).type == DataType::Int16 || (l.input().type == DataType::Int16 && !narrow_bias);
    const DataType accumulator = wide ? DataType::Int64 : DataType::Int32;
    Product product{
        .mac = {accumulator, l.input().quantization.zero_point(), weights.zero_point(),
                result_for(l.output(), l.attributes(),
                           channel_scaling(l, requantization, accumulator, 0))},
        .input = l.in(0),
        .weights = l.in(1),
        .bias = bias_as(l, accumulator),
        .output = l.out(),
    };
    if (weights.per_channel()) {
        Integers scales;
        for (std::size_t c = 0; c < weights.scales.size(); ++c) {
            scales.push_back(std::bit_cast<std::int64_t>(
                channel_scaling(l, requantization, accumulator, c).scale));
        }
        product.scales = l.integers(DataType::Int64, scales);
    }
    return product;
}

Product exact_sums(Lowering& l) {
    const kernel::Mac mac{DataType::Int32, l.input().quantization.zero_point(),
                          l.input(1).quantization.zero_point(),
                          result_for(l.output(), l.attributes())};
    return {.mac = mac,
            .input = l.in(0),
            .weights = l.in(1),
            .bias = bias_as(l, DataType::Int32),
            .output = l.out()};
}

View weight_scales(Lowering& l) {
    std::vector<float> scales = l.input(1).quantization.scales;
    scales.resize(channels_of(l), scales[0]);
    return l.reals(scales);
}

Product float_product(Lowering& l) {
    Product product{.mac = {DataType::Float32, 0, 0, result_for(l.output(), l.attributes())},
                    .input = l.in(0),
                    .weights = l.in(1),
                    .bias = bias_as(l, DataType::Float32),
                    .output = l.out()};
    if (l.input(1).quantization.present()) {
        product.scales = weight_scales(l);
    }
    return product;
}

// A float input as integers with no zero point, and each sample's scale.
struct Dynamic {
    View steps;
    View scale;
};

Dynamic quantize_symmetric(Lowering& l, const std::vector<bool>& sample) {
    const VectorMath f(l, DataType::Float32);
    const View largest = f.reduce(NPU_REDUCE_MAX, f(NPU_FN_ABS, {l.in()}), sample);
    const View range = f(NPU_FN_SELECT, {largest, largest, 127});
    npu_result within = saturating(DataType::Int8);
    within.min = -127;
    const View scaled = f(NPU_FN_MUL, {l.in(), f(NPU_FN_DIV, {127, range})});
    return {f(NPU_FN_ROUND_AWAY, {scaled}, within), f(NPU_FN_DIV, {range, 127})};
}

Dynamic quantize_asymmetric(Lowering& l, const std::vector<bool>& sample) {
    const VectorMath f(l, DataType::Float32);
    const npu_result positive = bounded_real(0, HUGE_VALF);
    const View high = f(NPU_FN_MOVE, {f.reduce(NPU_REDUCE_MAX, l.in(), sample)}, positive);
    const View depth = f(NPU_FN_NEG, {f.reduce(NPU_REDUCE_MIN, l.in(), sample)}, positive);
    // LiteRT rounds the sum to fp32 too. An ulp's difference moves some inputs by a whole step.
    const View step = f(NPU_FN_DIV, {f(NPU_FN_ADD, {high, depth}), 255});
    const View scale = f(NPU_FN_SELECT, {step, step, 1});
    const View zero_point =
        f(NPU_FN_ROUND_AWAY, {f(NPU_FN_SUB, {f(NPU_FN_DIV, {depth, scale}), 128})},
          saturating(DataType::Int8));
    const View scaled = f(NPU_FN_MUL, {l.in(), f(NPU_FN_DIV, {1, scale})});
    const View stored =
        f(NPU_FN_ADD, {f(NPU_FN_ROUND_AWAY, {scaled}), zero_point}, saturating(DataType::Int8));
    return {VectorMath(l, DataType::Int32)(NPU_FN_SUB, {stored, zero_point},
                                           saturating(DataType::Int16)),
            scale};
}

void dynamic_product(Lowering& l, bool symmetric, std::size_t sample_rank,
                     const std::function<void(const Product&)>& add_kernels) {
    std::vector<bool> sample(l.input().shape.size());
    std::fill_n(sample.rbegin(), sample_rank, true);
    const Dynamic input =
        symmetric ? quantize_symmetric(l, sample) : quantize_asymmetric(l, sample);
    const View sums = l.temporary(DataType::Int32, l.output().shape);
    const kernel::Mac mac{DataType::Int32, 0, 0, plain_result(DataType::Int32)};
    add_kernels({.mac = mac, .input = input.steps, .weights = l.in(1), .output = sums});
    const VectorMath f(l, DataType::Float32);
    const View scales = f(NPU_FN_MUL, {weight_scales(l), input.scale});
    if (l.has_input(2)) {
        f.finish(NPU_FN_ADD, {f(NPU_FN_MUL, {sums, scales}), bias_as(l, DataType::Float32)});
    } else {
        f.finish(NPU_FN_MUL, {sums, scales});
    }
}

}  // namespace

void lower_round_rows(Lowering& l) {
    const Dynamic input = quantize_asymmetric(l, resolve_axes({-1}, l.input().shape.size()));
    VectorMath(l, DataType::Float32).finish(NPU_FN_MUL, {input.steps, input.scale});
}

void lower_product(Lowering& l, Requantization requantization, std::size_t sample_rank,
                   const std::function<void(const Product&)>& add_kernels) {
    const std::string mode = l.attributes().text("quantize_input");
    if (l.output().type == DataType::Int32) {
        add_kernels(exact_sums(l));
    } else if (!is_float(l.input().type)) {
        add_kernels(quantized_product(l, requantization));
    } else if (is_float(l.input(1).type) || mode == "none") {
        add_kernels(float_product(l));
    } else {
        dynamic_product(l, mode == "symmetric", sample_rank, add_kernels);
    }
}

}  // namespace npu::umd
