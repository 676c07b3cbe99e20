// SPDX-License-Identifier: MIT
#include <algorithm>
#include <limits>
#include <optional>

#include "plugins/ggml/ops/ops.hpp"

namespace npu::ggml {
namespace {

// Attention goes in parts whose scores stay in SRAM, unless that would take very many: each
// costs the compiler time and memory in every layer.
constexpr std::int64_t kScoreBytes = 512 << 10;
constexpr std::int64_t kMostParts = 8;

void require_plain(const ggml_tensor& node, const ggml_tensor* sinks) {
    require(ggml_get_op_params_f32(&node, 1) == 0, "it has an ALiBi bias");
    require(sinks == nullptr, "it has attention sinks");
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
        if (band.mask) {
            inputs.push_back(b.read(*band.mask));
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
    require_plain(node, node.src[2]);
    const Value scale = b.constant(ggml_get_op_params_f32(&node, 0));
    Value x;
    if (node.src[1] == nullptr) {
        x = b.compute("mul", {b.read(*node.src[0]), scale});
    } else {
        const auto [scores, mask] = for_repeating(
            Layout::of(*node.src[0]), Layout::of(*node.src[1]).sliced(2, 0, node.ne[1]));
        x = b.compute("add", {b.compute("mul", {b.read(scores), scale}), b.read(mask)});
    }
    b.finish(b.compute("softmax", {x}));
}

void attention(Builder& b, const ggml_tensor& node) {
    require_plain(node, node.src[4]);
    const ggml_tensor& q = *node.src[0];
    const ggml_tensor& k = *node.src[1];
    const ggml_tensor* mask = node.src[3];
    require(node.src[2]->ne[2] == k.ne[2], "its keys and values differ in their number of heads");
    require(mask == nullptr || (mask->ne[2] == 1 && (mask->ne[3] == 1 || mask->ne[3] == q.ne[3])),
            "its mask differs from head to head, or repeats among the sequences");
    const Horizon* horizon = mask != nullptr ? b.split().horizon(*mask) : nullptr;

    const std::int64_t band = Horizon::band_rows(mask != nullptr ? mask->ne[1] : q.ne[1]);
    Values bands;
    for (std::int64_t first = 0; first < q.ne[1]; first += band) {
        const std::int64_t tokens = std::min(band, q.ne[1] - first);
        const std::int64_t keys = horizon != nullptr ? horizon->keys[first / band] : k.ne[1];
        Band some{Layout::of(q).sliced(2, first, tokens), Layout::of(k).sliced(2, 0, keys),
                  Layout::of(*node.src[2]).sliced(2, 0, keys)};
        if (mask != nullptr) {
            some.mask = Layout::of(*mask).sliced(2, first, tokens).sliced(3, 0, keys);
        }
        bands.push_back(attend(b, node, some));
    }
    b.finish(b.join(bands, 1));
}

}  // namespace npu::ggml
