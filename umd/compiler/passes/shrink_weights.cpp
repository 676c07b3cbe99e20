// SPDX-License-Identifier: MIT
#include <algorithm>
#include <cmath>
#include <optional>
#include <tuple>

#include "umd/common/error.hpp"
#include "umd/compiler/passes/lossy.hpp"
#include "umd/graph/elements.hpp"
#include "umd/graph/operator.hpp"

namespace npu::umd {
namespace {

constexpr float kLargestHalf = 65504;

float largest_magnitude(std::span<const float> values) {
    float largest = 0;
    for (const float value : values) {
        largest = std::isnan(value) ? HUGE_VALF : std::max(largest, std::abs(value));
    }
    return largest;
}

float steps_of(float value, float scale, float most) {
    return scale == 0 ? 0 : std::clamp(std::round(value / scale), -most - 1, most);
}

// Linear storage spans the channel's largest weight. Clipping tries narrower spans too.
float choose_scale(std::span<const float> channel, float most, bool clipped) {
    constexpr int kSpans = 32;
    const float widest = largest_magnitude(channel) / most;
    std::pair best(HUGE_VAL, widest);
    for (int span = kSpans; clipped && span >= kSpans / 4; --span) {
        const float scale = widest * static_cast<float>(span) / kSpans;
        double error = 0;
        for (const float value : channel) {
            const double miss = value - scale * steps_of(value, scale, most);
            error += miss * miss;
        }
        best = std::min(best, std::pair(error, scale));
    }
    return best.second;
}

Tensor quantized(Tensor weights, const std::vector<float>& values, std::size_t axis,
                 const WeightFormat& format) {
    const auto most = static_cast<float>((1 << (format.bits - 1)) - 1);
    const std::int64_t channels = weights.shape[axis];
    const std::int64_t run = dense_strides(weights.shape)[axis];
    std::vector<std::byte> stored(values.size());
    std::vector<float> channel(values.size() / channels);
    weights.quantization = {
        {}, std::vector<std::int32_t>(channels), static_cast<std::int32_t>(axis)};
    for (std::int64_t c = 0; c < channels; ++c) {
        const auto place = [&](std::int64_t i) { return (i / run * channels + c) * run + i % run; };
        for (std::int64_t i = 0; i < std::ssize(channel); ++i) {
            channel[i] = values[place(i)];
        }
        const float scale = choose_scale(channel, most, format.clipped);
        for (std::int64_t i = 0; i < std::ssize(channel); ++i) {
            stored[place(i)] =
                static_cast<std::byte>(static_cast<int>(steps_of(channel[i], scale, most)));
        }
        weights.quantization.scales.push_back(scale == 0 ? 1 : scale);
    }
    weights.type = DataType::Int8;
    weights.data = SharedBytes::own(std::move(stored));
    return weights;
}

float relative_error(const std::vector<float>& exact, const std::vector<float>& stored) {
    double error = 0;
    double size = 0;
    for (std::size_t i = 0; i < exact.size(); ++i) {
        const double value = exact[i];
        error += (value - stored[i]) * (value - stored[i]);
        size += value * value;
    }
    return size == 0 ? 0 : static_cast<float>(std::sqrt(error / size));
}

// Weights that the format cannot hold stay as they are.
std::optional<std::pair<Tensor, float>> shrunk(Tensor weights, std::size_t axis,
                                               const WeightFormat& format) {
    const std::vector<float> values = real_values(weights);
    const float largest = largest_magnitude(values);
    if (format.bits != 0 && std::isfinite(largest)) {
        weights = quantized(weights, values, axis, format);
    } else if (weights.type == DataType::Float32 && largest <= kLargestHalf) {
        weights.type = DataType::Float16;
        weights.data = pack_reals(DataType::Float16, values);
    } else {
        return {};
    }
    return std::pair(weights, relative_error(values, real_values(weights)));
}

}  // namespace

NarrowedWeights shrink_weights(Graph& graph, const CompileOptions& options) {
    for (const int bits :
         {options.convolution_weights.bits, options.fully_connected_weights.bits}) {
        if (bits != 0 && bits != 4 && bits != 8) {
            fail(ErrorKind::InvalidArgument, "weights can be stored in 8 or 4 bits, not {}", bits);
        }
    }
    NarrowedWeights narrowed;
    std::map<std::tuple<TensorId, std::size_t, bool>, TensorId> shared;
    for (Node& node : graph.nodes) {
        const bool is_matrix = node.op->has(kMatrix);
        const WeightFormat& format =
            is_matrix ? options.fully_connected_weights : options.convolution_weights;
        if (!node.op->has(kWeighted) || (format.bits == 0 && !options.fp16_compute)) {
            continue;
        }
        const TensorId original = node.inputs[1];
        const Tensor& weights = graph.tensor(original);
        if (!weights.is_constant() || !is_float(weights.type) || weights.byte_size() == 0) {
            continue;
        }
        const std::size_t axis = channel_axis_of_weights({graph, node});
        const auto [entry, is_new] = shared.try_emplace({original, axis, is_matrix}, original);
        if (auto result = is_new ? shrunk(weights, axis, format) : std::nullopt) {
            entry->second = graph.add_tensor(std::move(result->first));
            narrowed[entry->second] = {original, result->second};
        }
        node.inputs[1] = entry->second;
        node.attributes.set("quantize_input", "none");
    }
    return narrowed;
}

}  // namespace npu::umd
