// SPDX-License-Identifier: MIT
#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "plugins/ggml/ops/encoded.hpp"
#include "plugins/ggml/ops/ops.hpp"

namespace npu::ggml {
namespace {

// Attention goes in parts whose scores stay in SRAM, unless that would take very many: each
// costs the compiler time and memory in every layer.
constexpr std::int64_t kScoreBytes = 512 << 10;
constexpr std::int64_t kMostParts = 8;

// What a run of heads adds to its scores, given the mask [sequences, heads, tokens, keys]. That
// repeats along its first two axes, and with ALiBi each head scales it by a slope of its own.
Value bias_of(Builder& b, const ggml_tensor& node, const Layout& mask, std::int64_t first,
              std::int64_t count) {
    const ggml_tensor& queries = *node.src[0];
    Value bias = b.read(mask);
    const auto repeat = [&](std::int64_t axis, std::int64_t begin, std::int64_t size) {
        const std::int64_t period = bias.shape[axis];
        if (begin + size <= period) {
            bias = b.slice(bias, axis, begin, size);
        } else if (period != 1) {
            bias = b.gather(
                bias, axis,
                b.by("floor_mod", b.ramp({size}, {1}, begin), static_cast<double>(period)));
        }
    };
    repeat(0, 0, queries.ne[3]);
    repeat(1, first, count);

    const double most = ggml_get_op_params_f32(&node, 1);
    if (most <= 0) {
        return bias;
    }
    // The heads beyond a power of two take slopes between those of the others.
    const auto regular = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(queries.ne[2]));
    std::vector<float> slopes;
    for (std::int64_t head = first; head < first + count; ++head) {
        const std::int64_t halves = head < regular ? 2 * head + 2 : 2 * (head - regular) + 1;
        slopes.push_back(static_cast<float>(
            std::exp2(-most * static_cast<double>(halves) / static_cast<double>(2 * regular))));
    }
    return b.compute("mul", {bias, b.reals(slopes, {count, 1, 1})});
}

// A head's sink is one more score in each of its rows, for which there is no value.
Value sinks_of(Builder& b, const ggml_tensor& sinks, std::int64_t first, std::int64_t count) {
    return b.reshape(b.read(Layout::of(sinks).sliced(3, first, count)), {count, 1, 1});
}

// The first `count` keys or values that each sequence attends to. If it has a list of them, a
// negative entry is masked padding.
Layout cached(Builder& b, const ggml_tensor& node, const ggml_tensor& cache, std::int64_t count) {
    const ggml_tensor* list = node.src[5];
    if (list == nullptr) {
        return numbers_of(b, cache, count);
    }
    const Value listed =
        b.read(Layout::of(*list).without(0).without(0).sliced(1, 0, count).split(0, 1));
    return Layout::over(b.cast(pick_rows(b, cache, b.by("maximum", listed, 0)), NPU_DTYPE_FLOAT32));
}

// For some of the tokens. Each has the axes [sequences, heads, tokens or keys, ...].
struct Band {
    Layout queries;
    Layout keys;
    Layout values;
    std::optional<Layout> mask;
};

// The result is [sequences, tokens, heads, features].
Value attend(Builder& b, const ggml_tensor& node, const Band& band) {
    const Shape& q = band.queries.shape;
    const std::int64_t key_heads = band.keys.shape[1];
    const std::int64_t group = q[1] / key_heads;
    const std::int64_t head_bytes = q[0] * group * q[2] * band.keys.shape[2] * sizeof(float);
    const std::int64_t most = std::max<std::int64_t>(kMostParts * q[2] / node.ne[2], 1);
    const std::int64_t step = std::max(kScoreBytes / head_bytes, (key_heads + most - 1) / most);
    Values parts;
    for (std::int64_t head = 0; head < key_heads; head += step) {
        const std::int64_t count = std::min(step, key_heads - head);
        Values inputs{b.read(band.queries.sliced(1, head * group, count * group)),
                      b.read(band.keys.sliced(1, head, count)),
                      b.read(band.values.sliced(1, head, count))};
        inputs.push_back(band.mask ? bias_of(b, node, *band.mask, head * group, count * group)
                                   : absent());
        if (node.src[4] != nullptr) {
            inputs.push_back(sinks_of(b, *node.src[4], head * group, count * group));
        }
        const Value result = b.compute("attention", inputs,
                                       {{"scale", ggml_get_op_params_f32(&node, 0)},
                                        {"softcap", ggml_get_op_params_f32(&node, 2)}});
        parts.push_back(b.transpose(result, {0, 2, 1, 3}));
    }
    return b.join(parts, 2);
}

}  // namespace

void softmax(Builder& b, const ggml_tensor& node) {
    const std::int64_t heads = node.ne[2];
    Value x = b.by("mul", b.read(*node.src[0]), ggml_get_op_params_f32(&node, 0));
    if (node.src[1] != nullptr) {
        const Layout mask = Layout::of(*node.src[1]).sliced(2, 0, node.ne[1]);
        x = b.compute("add", {x, bias_of(b, node, mask, 0, heads)});
    }
    if (node.src[2] != nullptr) {
        const Value sinks = sinks_of(b, *node.src[2], 0, heads);
        x = b.join({x, b.broadcast(sinks, {node.ne[3], heads, node.ne[1], 1})}, 3);
    }
    b.finish(b.slice(b.compute("softmax", {x}), 3, 0, node.ne[0]));
}

void attention(Builder& b, const ggml_tensor& node) {
    const ggml_tensor& q = *node.src[0];
    const ggml_tensor& k = *node.src[1];
    const ggml_tensor* mask = node.src[3];
    require(node.src[2]->ne[2] == k.ne[2], "its keys and values differ in their number of heads");
    const Horizon* horizon = mask != nullptr ? b.split().horizon(*mask) : nullptr;
    const std::int64_t length = horizon != nullptr       ? std::ranges::max(horizon->keys)
                                : node.src[5] != nullptr ? node.src[5]->ne[0]
                                                         : k.ne[1];
    const Layout all_keys = cached(b, node, k, length);
    const Layout all_values = cached(b, node, *node.src[2], length);

    const std::int64_t band = Horizon::band_rows(mask != nullptr ? mask->ne[1] : q.ne[1]);
    Values bands;
    for (std::int64_t first = 0; first < q.ne[1]; first += band) {
        const std::int64_t tokens = std::min(band, q.ne[1] - first);
        const std::int64_t keys = horizon != nullptr ? horizon->keys[first / band] : length;
        Band some{Layout::of(q).sliced(2, first, tokens), all_keys.sliced(2, 0, keys),
                  all_values.sliced(2, 0, keys)};
        if (mask != nullptr) {
            some.mask = Layout::of(*mask).sliced(2, first, tokens).sliced(3, 0, keys);
        }
        bands.push_back(attend(b, node, some));
    }
    b.finish(b.join(bands, 1));
}

}  // namespace npu::ggml
