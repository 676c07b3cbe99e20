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

Value reduce_rows(Builder& b, const char* kind, const Value& x) {
    Shape shape = x.shape;
    shape.back() = 1;
    return b.add({kind, {x}, shape, {{"axes", Shape{-1}}, {"keep_dims", std::int64_t{1}}}});
}

// All have the axes [sequences, key heads, ...].
struct Operands {
    Layout queries;  // [..., the heads that share a key head, tokens, features]
    Layout keys;     // [..., keys, features]
    Layout values;
    std::optional<Layout> mask;  // [..., 1, tokens, keys]
};

// The result has the shape of the queries, but for the values' features.
Value attend(Builder& b, const ggml_tensor& node, const Operands& part) {
    const float cap = ggml_get_op_params_f32(&node, 2);
    const float scale = ggml_get_op_params_f32(&node, 0) / (cap != 0 ? cap : 1);
    const Shape& q = part.queries.shape;
    // The heads of a group are more rows of one product.
    const auto product = [&](const Value& rows, const Layout& matrix) {
        const Value stacked = b.reshape(rows, {q[0], q[1], q[2] * q[3], matrix.shape[2]});
        const Value result = b.add({"batch_matmul",
                                    {stacked, b.read(matrix)},
                                    {q[0], q[1], q[2] * q[3], matrix.shape[3]}});
        return b.reshape(result, {q[0], q[1], q[2], q[3], matrix.shape[3]});
    };

    Value scores =
        product(b.apply("mul", {b.read(part.queries), b.constant(scale)}), part.keys.transposed());
    if (cap != 0) {
        scores = b.apply("mul", {b.apply("tanh", {scores}), b.constant(cap)});
    }
    if (part.mask) {
        scores = b.apply("add", {scores, b.read(*part.mask)});
    }
    // The bounds make a row that is all masked give zeros. Any other's sum is at least 1.
    const auto at_least = [&](const Value& x, double least) {
        return b.add({"clamp", {x}, x.shape, {{"min", least}}});
    };
    const Value highest =
        at_least(reduce_rows(b, "reduce_max", scores), std::numeric_limits<float>::lowest());
    const Value powers = b.apply("exp", {b.apply("sub", {scores, highest})});
    return b.apply("div",
                   {product(powers, part.values), at_least(reduce_rows(b, "sum", powers), 1)});
}

// For some of the tokens: [sequences, tokens, key heads, heads that share one, features].
Operation attend_all_heads(Builder& b, const ggml_tensor& node, const Operands& band) {
    const Shape& q = band.queries.shape;
    const std::int64_t head_bytes = q[0] * q[2] * q[3] * band.keys.shape[2] * sizeof(float);
    const std::int64_t most = std::max<std::int64_t>(kMostParts * q[3] / node.ne[2], 1);
    const std::int64_t step = std::max(kScoreBytes / head_bytes, (q[1] + most - 1) / most);
    std::vector<Value> parts;
    for (std::int64_t head = 0; head < q[1]; head += step) {
        const auto some = [&](const Layout& all) {
            return all.sliced(1, head, std::min(step, q[1] - head));
        };
        const Value result =
            attend(b, node, {some(band.queries), some(band.keys), some(band.values), band.mask});
        parts.push_back(b.transpose(result, {0, 3, 1, 2, 4}));
    }
    return concatenation(parts, 2);
}

}  // namespace

void softmax(Builder& b, const ggml_tensor& node) {
    require_plain(node, node.src[2]);
    const Value scale = b.constant(ggml_get_op_params_f32(&node, 0));
    Value x;
    if (node.src[1] == nullptr) {
        x = b.apply("mul", {b.read(*node.src[0]), scale});
    } else {
        const auto [scores, mask] = for_repeating(
            Layout::of(*node.src[0]), Layout::of(*node.src[1]).sliced(2, 0, node.ne[1]));
        x = b.apply("add", {b.apply("mul", {b.read(scores), scale}), b.read(mask)});
    }
    b.finish({"softmax", {x}, x.shape});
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
    std::vector<Value> bands;
    for (std::int64_t first = 0; first < q.ne[1]; first += band) {
        const std::int64_t tokens = std::min(band, q.ne[1] - first);
        const std::int64_t keys = horizon != nullptr ? horizon->keys[first / band] : k.ne[1];
        Operands operands{Layout::of(q).sliced(2, first, tokens).split(1, q.ne[2] / k.ne[2]),
                          Layout::of(k).sliced(2, 0, keys),
                          Layout::of(*node.src[2]).sliced(2, 0, keys)};
        if (mask != nullptr) {
            operands.mask =
                Layout::of(*mask).sliced(2, first, tokens).sliced(3, 0, keys).split(1, 1);
        }
        const Operation heads = attend_all_heads(b, node, operands);
        if (tokens == q.ne[1]) {
            return b.finish(heads);
        }
        bands.push_back(heads.inputs.size() == 1 ? heads.inputs[0] : b.add(heads));
    }
    b.finish(concatenation(bands, 1));
}

}  // namespace npu::ggml
