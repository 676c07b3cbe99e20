// SPDX-License-Identifier: MIT
#include "umd/compiler/lower/mac_kernel.hpp"
#include "umd/compiler/lower/product.hpp"

namespace npu::umd {
namespace {

constexpr std::size_t kPictureRank = 3;

Window window_for(const Lowering& l) {
    return window_of(l.attributes(), l.input(1).shape[1], l.input(1).shape[2]);
}

std::vector<View> inputs_of(const Product& p) {
    return {p.input, p.weights, p.bias, p.scales};
}

// The weights are OHWI, with as many input channels as one group has.
void add_convolution(Lowering& l, Product p, const Window& window) {
    const std::int64_t depth = p.weights.shape[3];
    const std::int64_t groups = p.input.shape[3] / depth;
    const std::int64_t channels = p.output.shape[3] / groups;
    if (groups > 1 && depth == 1 && channels <= kernel::kMaxDepthMultiplier) {
        p.weights = p.weights.indexed(3, 0).transposed({1, 2, 0});
        p.weights = p.weights.has_rows() ? p.weights : l.dense(p.weights);
        return add_mac_kernel(l, kernel::Depthwise{p.mac, window}, inputs_of(p), p.output);
    }
    for (std::int64_t group = 0; group < groups; ++group) {
        const auto part = [&](const View& view, std::size_t axis) {
            return view.present() ? view.sliced(axis, group * channels, channels) : view;
        };
        add_mac_kernel(l, kernel::Conv{p.mac, window},
                       {p.input.sliced(3, group * depth, depth), part(p.weights, 0),
                        part(p.bias, 0), part(p.scales, 0)},
                       part(p.output, 3));
    }
}

// A convolution of single pixels does not care where one picture ends and the next begins.
void stack_batches(Product& p, const Window& window) {
    const auto is_single = [](const WindowAxis& axis) {
        return axis.size == 1 && axis.stride == 1 && axis.pad_before + axis.pad_after == 0;
    };
    const auto stacked = [](const View& view) {
        return view.reshaped({1, view.shape[0] * view.shape[1], view.shape[2], view.shape[3]});
    };
    if (is_single(window.y) && stacked(p.input) && stacked(p.output)) {
        p.input = *stacked(p.input);
        p.output = *stacked(p.output);
    }
}

void lower_conv(Lowering& l) {
    lower_product(l, Requantization::FixedPoint, kPictureRank, [&](Product p) {
        stack_batches(p, window_for(l));
        add_convolution(l, p, window_for(l));
    });
}

void lower_depthwise(Lowering& l) {
    lower_product(l, Requantization::FixedPoint, kPictureRank, [&](Product p) {
        p.weights = p.weights.swapped(0, 3);
        add_convolution(l, p, window_for(l));
    });
}

// The outputs whose position along an axis is `phase` modulo the stride see every stride-th tap, in
// reverse, over neighbouring inputs. That is a plain convolution, and this narrows `p` to it.
WindowAxis select_phase(Product& p, std::size_t axis, const WindowAxis& window,
                        std::int64_t phase) {
    p.output = p.output.sliced(axis, phase, divide_up(p.output.shape[axis] - phase, window.stride),
                               window.stride);
    const std::int64_t first_tap = (phase + window.pad_before) % window.stride;
    const std::int64_t taps = divide_up(window.size - first_tap, window.stride);
    if (taps == 0) {
        // No input reaches these outputs. A tap beyond the input's end leaves them the bias.
        p.weights = p.weights.sliced(axis, 0, 1);
        return {.pad_before = -p.input.shape[axis]};
    }
    p.weights =
        p.weights.sliced(axis, first_tap + (taps - 1) * window.stride, taps, -window.stride);
    return {.size = taps, .pad_before = taps - 1 - (phase + window.pad_before) / window.stride};
}

void lower_transpose_conv(Lowering& l) {
    const Window window = window_for(l);
    lower_product(l, Requantization::FixedPoint, kPictureRank, [&](const Product& whole) {
        for (std::int64_t y = 0; y < window.y.stride; ++y) {
            for (std::int64_t x = 0; x < window.x.stride; ++x) {
                Product p = whole;
                const Window phase{select_phase(p, 1, window.y, y),
                                   select_phase(p, 2, window.x, x)};
                add_mac_kernel(l, kernel::Conv{p.mac, phase}, inputs_of(p), p.output);
            }
        }
    });
}

// The weights are [..., N, K], and their batches broadcast with the input's.
void add_matmul(Lowering& l, Product p) {
    const std::int64_t n = p.output.shape.back();
    const std::int64_t k = p.input.shape.back();
    const std::int64_t rows = element_count(p.output.shape) / n;
    if (element_count(p.weights.shape) == n * k && p.output.reshaped({rows, n})) {
        p.input = l.reshaped(p.input, {rows, k});
        p.weights = l.reshaped(p.weights, {n, k});
        p.output = *p.output.reshaped({rows, n});
    }
    const Shape batch = dimensions(p.output.shape, 0, p.output.rank() - 2);
    p.input = p.input.broadcast(concatenated(batch, {p.output.shape[batch.size()], k}));
    p.weights = p.weights.broadcast(concatenated(batch, {n, k}));
    add_mac_kernel(l, kernel::MatMul{p.mac}, inputs_of(p), p.output);
}

void lower_fully_connected(Lowering& l) {
    lower_product(l, Requantization::ThroughFp64, 1, [&](const Product& p) { add_matmul(l, p); });
}

void lower_batch_matmul(Lowering& l) {
    lower_product(l, Requantization::FixedPoint, 1, [&](Product p) {
        p.weights = p.weights.swapped(p.weights.rank() - 2, p.weights.rank() - 1);
        add_matmul(l, p);
    });
}

}  // namespace

Lowerers matrix_lowerers() {
    return {
        {"conv_2d", lower_conv},
        {"depthwise_conv_2d", lower_depthwise},
        {"transpose_conv_2d", lower_transpose_conv},
        {"fully_connected", lower_fully_connected},
        {"batch_matmul", lower_batch_matmul},
        {"round_rows", lower_round_rows},
    };
}

}  // namespace npu::umd
