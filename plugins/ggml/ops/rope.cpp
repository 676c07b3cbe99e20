// SPDX-License-Identifier: MIT
// Rotary position embedding. Each pair (a, b) turns to (a, b) * cos(t) + (b, a) * (-sin(t),
// sin(t)).
#include <algorithm>
#include <cmath>
#include <numbers>

#include "plugins/ggml/ops/ops.hpp"

namespace npu::ggml {
namespace {

// The indices of a node's parameters.
enum Parameter {
    kRotated = 1,
    kMode = 2,
    kKeepsFractions,
    kTrainedContext,
    kBase,
    kFrequencyScale,
    kExtrapolation,
    kMagnitude,
    kBetaFast,
    kBetaSlow,
    kSections,
    kOffset = kSections + 4,
};

// A token of a picture or a film has four coordinates, and each pair turns with one of them.
struct Turn {
    std::int32_t coordinate;
    std::int64_t exponent;  // of its frequency
};

Turn turn_of(const ggml_tensor& node, std::int64_t pair) {
    const std::int32_t mode = ggml_get_op_params_i32(&node, kMode);
    if ((mode & GGML_ROPE_TYPE_MROPE) == 0) {
        return {0, pair};
    }
    const auto section = [&](std::int64_t which) -> std::int64_t {
        return ggml_get_op_params_i32(&node, kSections + which);
    };
    const std::int64_t period = section(0) + section(1) + section(2) + section(3);
    require(period > 0, "its sections are empty");
    std::int64_t place = pair % period;
    if (mode == GGML_ROPE_TYPE_IMROPE) {
        return {place < 3 * section(place % 3) ? static_cast<std::int32_t>(place % 3) : 3, pair};
    }
    std::int32_t coordinate = 0;
    for (; coordinate < 3 && place >= section(coordinate); ++coordinate) {
        place -= section(coordinate);
    }
    return {coordinate, mode == GGML_ROPE_TYPE_VISION ? place : pair};
}

// A pair's angle for a step of one position. YaRN leaves the fast ones as they were trained.
float frequency_of(const ggml_tensor& node, std::int64_t pair) {
    const auto real = [&](Parameter which) { return ggml_get_op_params_f32(&node, which); };
    const std::int32_t rotated = ggml_get_op_params_i32(&node, kRotated);
    double kept = 0;
    if (real(kExtrapolation) != 0) {
        // The pair that turns so many times in the context of the training.
        const auto turning = [&](Parameter times) {
            const double radians = 2 * std::numbers::pi * real(times);
            return rotated * std::log(ggml_get_op_params_i32(&node, kTrainedContext) / radians) /
                   (2 * std::log(double{real(kBase)}));
        };
        const bool whole = ggml_get_op_params_i32(&node, kKeepsFractions) == 0;
        const double fast = turning(kBetaFast);
        const double slow = turning(kBetaSlow);
        const double first = std::max(0.0, whole ? std::floor(fast) : fast);
        const double last = std::min(rotated - 1.0, whole ? std::ceil(slow) : slow);
        const double along = (static_cast<double>(pair) - first) / std::max(0.001, last - first);
        kept = (1 - std::clamp(along, 0.0, 1.0)) * real(kExtrapolation);
    }
    const float ratio = std::pow(real(kBase), -2.0F / static_cast<float>(rotated));
    return static_cast<float>(std::pow(double{ratio}, turn_of(node, pair).exponent) *
                              std::lerp(double{real(kFrequencyScale)}, 1.0, kept));
}

// As [tokens, 1, outer, 1, inner], or with ones for those.
Value positions_of(Builder& b, const ggml_tensor& node, std::int64_t outer, std::int64_t inner) {
    const std::int64_t tokens = node.ne[2];
    const Value given = b.cast(b.read(*node.src[1]), NPU_DTYPE_FLOAT32);
    if ((ggml_get_op_params_i32(&node, kMode) & GGML_ROPE_TYPE_MROPE) == 0) {
        return b.reshape(given, {tokens, 1, 1, 1, 1});
    }
    std::vector<std::int32_t> coordinates(outer * inner);
    for (std::int64_t pair = 0; pair < outer * inner; ++pair) {
        coordinates[pair] = turn_of(node, pair).coordinate;
    }
    return b.gather(b.transpose(b.reshape(given, {4, tokens}), {1, 0}), 1,
                    b.integers(coordinates, {1, outer, 1, inner}));
}

// The cosines and the signed sines, as [tokens, 1, outer, 2, inner].
Values rotations(Builder& b, const ggml_tensor& node, std::int64_t outer, std::int64_t inner) {
    const bool backwards = node.op == GGML_OP_ROPE_BACK;
    std::vector<float> both;
    for (std::int64_t i = 0; i < 2 * outer * inner; ++i) {
        const float frequency = frequency_of(node, i / (2 * inner) * inner + i % inner);
        both.push_back((i / inner % 2 == 0) != backwards ? -frequency : frequency);
    }
    Value steps = b.reals(both, {outer, 2, inner});
    if (node.src[2] != nullptr) {
        const Value divisors = b.read(Layout::of(*node.src[2]).sliced(3, 0, outer * inner));
        steps = b.compute("div", {steps, b.reshape(divisors, {outer, 1, inner})});
    }
    const Value angles = b.compute("mul", {positions_of(b, node, outer, inner), steps});

    float magnitude = ggml_get_op_params_f32(&node, kMagnitude);
    if (ggml_get_op_params_f32(&node, kExtrapolation) != 0) {
        magnitude *= 1 - 0.1F * std::log(ggml_get_op_params_f32(&node, kFrequencyScale));
    }
    const auto table = [&](const char* function) {
        const Value values = b.compute(function, {angles});
        return magnitude == 1 ? values : b.by("mul", values, magnitude);
    };
    return {table("cos"), table("sin")};
}

// The same for the nodes that can share their rotations, as a model's layers mostly do.
std::string key_of(const Split& split, const ggml_tensor& node) {
    std::string key(reinterpret_cast<const char*>(node.op_params), kOffset * sizeof(std::int32_t));
    key += ggml_op_name(node.op);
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
    require(mode == GGML_ROPE_TYPE_NORMAL || mode == GGML_ROPE_TYPE_NEOX ||
                mode == GGML_ROPE_TYPE_MROPE || mode == GGML_ROPE_TYPE_IMROPE ||
                mode == GGML_ROPE_TYPE_VISION,
            "its mode is unknown");
    const std::int64_t offset = ggml_get_op_params_i32(&node, kOffset);
    const std::int64_t rotated =
        mode == GGML_ROPE_TYPE_VISION ? node.ne[0] : ggml_get_op_params_i32(&node, kRotated);
    const std::int64_t rest = node.ne[0] - offset - rotated;
    require(offset >= 0 && rest >= 0 && rotated % 2 == 0, "its pairs do not fit its rows");
    if (rotated <= 0) {
        return b.finish(b.read(*node.src[0]));
    }
    // A pair is two neighbours, or an element from each half.
    const std::int64_t inner = mode == GGML_ROPE_TYPE_NORMAL ? 1 : rotated / 2;
    const std::int64_t outer = rotated / 2 / inner;
    const Values& tables =
        b.shared(key_of(b.split(), node), [&] { return rotations(b, node, outer, inner); });

    const Layout source = Layout::of(*node.src[0]);
    const Value pairs = b.read(source.sliced(3, offset, rotated).split(3, inner).split(3, 2));
    Shape members = pairs.shape;
    members[4] = 1;
    const auto member = [&](std::int64_t i) { return b.slice(pairs, {0, 0, 0, 0, i, 0}, members); };
    const Value swapped = b.join({member(1), member(0)}, 4);
    const Value turned = b.compute(
        "add", {b.compute("mul", {pairs, tables[0]}), b.compute("mul", {swapped, tables[1]})});
    if (rotated == node.ne[0]) {
        return b.finish(turned);
    }
    Values parts{b.reshape(b.cast(turned, pairs.type), source.sliced(3, 0, rotated).shape)};
    if (offset > 0) {
        parts.insert(parts.begin(), b.read(source.sliced(3, 0, offset)));
    }
    if (rest > 0) {
        parts.push_back(b.read(source.sliced(3, offset + rotated, rest)));
    }
    b.finish(b.join(parts, 3));
}

}  // namespace npu::ggml
