// SPDX-License-Identifier: MIT
#include "umd/compiler/lower/mac_kernel.hpp"

#include <algorithm>
#include <utility>

#include "umd/compiler/lower/vector_math.hpp"

namespace npu::umd {
namespace {

// In one round of cuts.
constexpr std::int64_t kMostParts = 64;

using enum kernel::MacInput;

// An axis that a kernel sums along: of the weights, and either of the input or of the window.
struct SummedAxis {
    std::size_t weights;
    std::size_t input = 0;
    WindowAxis Window::*window = nullptr;
};

template <typename Operation>
void narrow(Operation& operation, std::vector<View>& inputs, const SummedAxis& axis,
            std::int64_t begin, std::int64_t count) {
    inputs[kWeights] = inputs[kWeights].sliced(axis.weights, begin, count);
    if constexpr (requires { operation.window; }) {
        if (axis.window != nullptr) {
            WindowAxis& taps = operation.window.*axis.window;
            taps.size = count;
            taps.pad_before -= begin * taps.dilation;
            return;
        }
    }
    inputs[kInput] = inputs[kInput].sliced(axis.input, begin, count);
}

template <typename Operation>
void add_in_parts(Lowering& l, const Operation& operation, std::vector<View> inputs,
                  const View& output, const std::vector<SummedAxis>& axes) {
    const auto extent_of = [&](const SummedAxis& a) { return inputs[kWeights].shape[a.weights]; };
    std::int64_t terms = 1;
    for (const SummedAxis& axis : axes) {
        terms *= extent_of(axis);
    }
    if (!is_float(operation.mac.accumulator) || terms <= kMostTerms) {
        return l.add(operation, std::move(inputs), output);
    }
    const SummedAxis& axis = *std::ranges::max_element(axes, {}, extent_of);
    const std::int64_t extent = extent_of(axis);
    const std::int64_t most = std::max<std::int64_t>(kMostTerms / (terms / extent), 1);
    const std::int64_t even = divide_up(extent, std::min(divide_up(extent, most), kMostParts));
    // The engines are fastest on whole vectors.
    const std::int64_t step = round_up(even, 16) <= most ? round_up(even, 16) : even;

    const VectorMath f(l, DataType::Float32);
    View total;
    for (std::int64_t begin = 0; begin < extent; begin += step) {
        const bool last = begin + step >= extent;
        Operation part = operation;
        part.mac.result = plain_result(DataType::Float32);
        std::vector<View> operands = inputs;
        narrow(part, operands, axis, begin, std::min(step, extent - begin));
        if (!last) {
            operands[kBias] = {};
        }
        const View sums = l.temporary(DataType::Float32, output.shape);
        add_in_parts(l, part, std::move(operands), sums, axes);
        if (last) {
            f.into(output, NPU_FN_ADD, {total, sums}, operation.mac.result);
        } else {
            total = total.present() ? f(NPU_FN_ADD, {total, sums}) : sums;
        }
    }
}

// A matrix as a batch of `runs` narrower ones.
View as_runs(const View& matrix, std::int64_t runs) {
    const std::size_t depth = matrix.rank() - 1;
    View batch = matrix.sliced(depth, 0, kMostTerms).with_axis(depth - 1, runs);
    batch.strides[depth - 1] = kMostTerms * matrix.strides[depth];
    return batch;
}

}  // namespace

void add_mac_kernel(Lowering& l, const kernel::Conv& conv, std::vector<View> inputs,
                    const View& output) {
    add_in_parts(l, conv, std::move(inputs), output,
                 {{3, 3}, {1, 0, &Window::y}, {2, 0, &Window::x}});
}

void add_mac_kernel(Lowering& l, const kernel::Depthwise& depthwise, std::vector<View> inputs,
                    const View& output) {
    add_in_parts(l, depthwise, std::move(inputs), output, {{0, 0, &Window::y}, {1, 0, &Window::x}});
}

void add_mac_kernel(Lowering& l, const kernel::MatMul& matmul, std::vector<View> inputs,
                    const View& output) {
    const std::size_t depth = inputs[kInput].rank() - 1;
    const SummedAxis axis{depth, depth};
    const std::int64_t terms = inputs[kInput].shape[depth];
    const std::int64_t runs = (terms - 1) / kMostTerms;
    if (!is_float(matmul.mac.accumulator) || runs < kMostParts) {
        return add_in_parts(l, matmul, std::move(inputs), output, {axis});
    }
    // A kernel for each part would make the stream too long, so all but the last become one batch.
    kernel::MatMul part = matmul;
    part.mac.result = plain_result(DataType::Float32);
    std::vector<View> batch = inputs;
    batch[kInput] = as_runs(inputs[kInput], runs);
    batch[kWeights] = as_runs(inputs[kWeights], runs);
    batch[kBias] = {};
    const View sums = l.temporary(DataType::Float32, output.with_axis(depth - 1, runs).shape);
    l.add(part, std::move(batch), sums);

    const View rest = l.temporary(DataType::Float32, output.shape);
    narrow(part, inputs, axis, runs * kMostTerms, terms - runs * kMostTerms);
    l.add(part, std::move(inputs), rest);

    const VectorMath f(l, DataType::Float32);
    const View total = f.reduce(NPU_REDUCE_SUM, sums, resolve_axes({-3}, sums.rank()));
    f.into(output, NPU_FN_ADD, {total.indexed(depth - 1, 0), rest}, matmul.mac.result);
}

}  // namespace npu::umd
