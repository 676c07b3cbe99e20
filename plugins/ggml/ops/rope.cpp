// SPDX-License-Identifier: MIT
// Rotary position embedding. Each pair (a, b) turns to (a, b) * cos(t) + (b, a) * (-sin(t),
// sin(t)).
#include <algorithm>
#include <cmath>

#include "plugins/ggml/ops/ops.hpp"

namespace npu::ggml {
namespace {

// The indices of a node's parameters.
enum Parameter {
    kRotated = 1,
    kMode = 2,
    kTrainedContext = 4,
    kBase,
    kFrequencyScale,
    kExtrapolation,
    kMagnitude,
    kBetaFast,
    kBetaSlow,
    kEnd,
};

// Each pair's angle for a step of one position. YaRN leaves the fast ones as they were trained.
std::vector<float> frequencies(const ggml_tensor& node) {
    const auto real = [&](Parameter which) { return ggml_get_op_params_f32(&node, which); };
    const std::int32_t rotated = ggml_get_op_params_i32(&node, kRotated);
    float ramp[2];
    ggml_rope_yarn_corr_dims(rotated, ggml_get_op_params_i32(&node, kTrainedContext), real(kBase),
                             real(kBetaFast), real(kBetaSlow), ramp);
    const float ratio = std::pow(real(kBase), -2.0F / static_cast<float>(rotated));
    std::vector<float> result(rotated / 2);
    for (std::size_t i = 0; i < result.size(); ++i) {
        const double along =
            (static_cast<double>(i) - ramp[0]) / std::max(0.001F, ramp[1] - ramp[0]);
        const double kept = real(kExtrapolation) == 0
                                ? 0
                                : (1 - std::clamp(along, 0.0, 1.0)) * real(kExtrapolation);
        result[i] = static_cast<float>(std::pow(double{ratio}, i) *
                                       std::lerp(double{real(kFrequencyScale)}, 1.0, kept));
    }
    return result;
}

// The cosines and the signed sines, as [tokens, 1, outer, 2, inner].
Values rotations(Builder& b, const ggml_tensor& node, std::int64_t outer, std::int64_t inner) {
    const std::vector<float> each = frequencies(node);
    std::vector<float> both;
    for (std::int64_t i = 0; i < 2 * outer * inner; ++i) {
        const float frequency = each[i / (2 * inner) * inner + i % inner];
        both.push_back(i / inner % 2 == 0 ? -frequency : frequency);
    }
    Value steps = b.constant(NPU_DTYPE_FLOAT32, {outer, 2, inner}, std::as_bytes(std::span(both)));
    if (node.src[2] != nullptr) {
        const Value divisors = b.read(Layout::of(*node.src[2]).sliced(3, 0, outer * inner));
        steps = b.compute("div", {steps, b.reshape(divisors, {outer, 1, inner})});
    }
    const Value positions = b.cast(b.read(*node.src[1]), NPU_DTYPE_FLOAT32);
    const Value angles = b.compute("mul", {b.reshape(positions, {node.ne[2], 1, 1, 1, 1}), steps});

    float magnitude = ggml_get_op_params_f32(&node, kMagnitude);
    if (ggml_get_op_params_f32(&node, kExtrapolation) != 0) {
        magnitude *= 1 - 0.1F * std::log(ggml_get_op_params_f32(&node, kFrequencyScale));
    }
    const auto table = [&](const char* function) {
        const Value values = b.compute(function, {angles});
        return magnitude == 1 ? values : b.compute("mul", {values, b.constant(magnitude)});
    };
    return {table("cos"), table("sin")};
}

// The same for the nodes that can share their rotations, as a model's layers mostly do.
std::string key_of(const Split& split, const ggml_tensor& node) {
    std::string key(reinterpret_cast<const char*>(node.op_params), kEnd * sizeof(std::int32_t));
    for (const ggml_tensor* source : {node.src[1], node.src[2]}) {
        const bool changes = source != nullptr && split.root(*source).rewritten;
        key += source == nullptr ? " none"
               : changes         ? fmt::format(" {}", static_cast<const void*>(&node))
                         : fmt::format(" {}+{}:{}", split.root_index(*source), source->view_offs,
                                       source->ne[0]);
    }
    return key;
}

}  // namespace

void rope(Builder& b, const ggml_tensor& node) {
    const std::int32_t mode = ggml_get_op_params_i32(&node, kMode);
    require(mode == GGML_ROPE_TYPE_NORMAL || mode == GGML_ROPE_TYPE_NEOX,
            "its positions have several dimensions");
    // A pair is two neighbours, or an element from each half.
    const std::int64_t rotated = ggml_get_op_params_i32(&node, kRotated);
    const std::int64_t inner = mode == GGML_ROPE_TYPE_NEOX ? rotated / 2 : 1;
    const std::int64_t outer = rotated / 2 / inner;
    const Values& tables =
        b.shared(key_of(b.split(), node), [&] { return rotations(b, node, outer, inner); });

    const Layout source = Layout::of(*node.src[0]);
    const Value pairs = b.read(source.sliced(3, 0, rotated).split(3, inner).split(3, 2));
    Shape members = pairs.shape;
    members[4] = 1;
    const auto member = [&](std::int64_t i) { return b.slice(pairs, {0, 0, 0, 0, i, 0}, members); };
    const Value swapped = b.join({member(1), member(0)}, 4);
    const Value turned = b.compute(
        "add", {b.compute("mul", {pairs, tables[0]}), b.compute("mul", {swapped, tables[1]})});
    if (rotated == node.ne[0]) {
        return b.finish(turned);
    }
    const Value front = b.reshape(b.cast(turned, pairs.type), source.sliced(3, 0, rotated).shape);
    b.finish(b.join({front, b.read(source.sliced(3, rotated, node.ne[0] - rotated))}, 3));
}

}  // namespace npu::ggml
