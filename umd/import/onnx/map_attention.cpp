// SPDX-License-Identifier: MIT
// ONNX's own attention, with its positions and its cache.
#include <array>

#include "umd/import/onnx/heads.hpp"

namespace npu::umd::onnx {
namespace {

// A mask that is too short hides the remaining keys.
Value lengthened(const Value& mask, std::int64_t keys) {
    if (!mask || mask.rank() == 0 || mask.shape().back() >= keys) {
        return mask;
    }
    Integers amounts(2 * mask.rank());
    amounts.back() = keys - mask.shape().back();
    return padded(mask, amounts, mask.scalar(is_float(mask.type()) ? -HUGE_VAL : 0));
}

Attributes manner_of(const Mapping& m) {
    constexpr std::array kSteps{"raw", "capped", "masked", "softmax"};
    const std::int64_t step = m.integer("qk_matmul_output_mode", 0);
    expect(step >= 0 && step < std::ssize(kSteps), "it has the unknown qk_matmul_output_mode {}",
           step);
    return {{"softcap", std::max(m.real("softcap", 0), 0.0F)},
            {"scores", m.has_output(3) ? kSteps.at(step) : "none"}};
}

// The softmax is in fp32, whatever `softmax_precision` allows.
Value attention(Mapping& m) {
    const bool is_packed = m.in().rank() == 3;
    const auto heads_of = [&](std::size_t index, std::string_view count) {
        return is_packed ? split_heads(m.in(index), m.integer(count)) : m.in(index);
    };
    Heads heads(heads_of(0, "q_num_heads"), heads_of(1, "kv_num_heads"),
                heads_of(2, "kv_num_heads"));
    const std::int64_t past = heads.follow(m.optional_in(4), m.optional_in(5));

    const bool is_causal = m.flag("is_causal");
    const std::int64_t before = m.integer("left_window_size", -1);
    const std::int64_t after = m.integer("right_window_size", -1);
    expect(std::min(before, after) >= -1, "its window has a size below -1");
    if (m.has_input(6)) {
        expect(!m.has_input(4), "it has both past keys and the lengths of a cache");
        const Value given = per_row(m.in(6), heads.batch());
        const Value fits =
            compare("equal", given, clamped(given, 0, static_cast<double>(heads.keys())));
        const Value lengths =
            apply("require", {given, fits}, {{"message", "a length is beyond the cache"}});
        heads.keep_first(lengths);
        heads.window(lengths + static_cast<double>(-heads.queries()), before,
                     is_causal ? 0 : after);
    } else {
        heads.window(m.builder.reals({static_cast<float>(past)}), before, is_causal ? -1 : after);
        if (is_causal) {
            heads.make_causal(past);
        }
    }
    heads.restrict(lengthened(m.optional_in(3), heads.keys()));

    const double scale = m.has("scale") ? m.real("scale", 0) : heads.default_scale();
    const Values results = heads.attend(scale, manner_of(m));
    return m.give(
        {is_packed ? merge_heads(results[0]) : results[0], heads.key, heads.value, results.back()});
}

// The model's own subgraphs may change the scores and the probabilities.
Value flex_attention(Mapping& m) {
    refuse_if(m.integer("softmax_precision", 1) != 1, "a softmax that is not in float32");
    const Heads heads(m.in(0), m.in(1), m.in(2));
    const auto changed = [&](std::string_view name, const Value& x) {
        const Values results = m.has(name) ? m.tensors.call(m.body(name), {x}) : Values{x};
        expect(
            results.size() == 1 && results[0].shape() == x.shape() && results[0].type() == x.type(),
            "its {} does not give what it takes", name);
        return results[0];
    };
    // The heads that share a key are more rows of one product.
    const auto by_groups = [&](const Value& x, const Value& matrices) {
        const Shape& s = x.shape();
        const std::int64_t groups = matrices.shape()[1];
        const Value rows = reshaped(x, {s[0], groups, s[1] / groups * s[2], s[3]});
        return reshaped(apply("matmul", {rows, matrices}), {s[0], s[1], s[2], matrices.shape()[3]});
    };
    const double scale = m.has("scale") ? m.real("scale", 0) : heads.default_scale();
    const Value scores =
        changed("score_mod", by_groups(widened(m.in()), swapped(heads.key)) * scale);
    const Value shares = changed("prob_mod", apply("softmax", {scores}));
    return cast(by_groups(shares, heads.value), m.in().type());
}

Value rotary_embedding(Mapping& m) {
    const bool is_packed = m.in().rank() == 3;
    const Value x = is_packed ? split_heads(m.in(), m.integer("num_heads")) : m.in();
    expect(x.rank() == 4, "its input has the shape {}", m.shape());
    const std::int64_t stated = m.integer("rotary_embedding_dim", 0);
    const std::int64_t turning = stated != 0 ? stated : x.shape()[3];
    expect(m.in(1).rank() > 0 && 2 * m.shape(1).back() == turning,
           "cosines of shape {} cannot turn {} elements", m.shape(1), turning);
    const bool interleaved = m.flag("interleaved");
    const Value y = m.has_input(3) ? rotated(x, m.in(1), m.in(2), m.in(3), interleaved)
                                   : rotated(x, m.in(1), m.in(2), interleaved);
    return is_packed ? merge_heads(y) : y;
}

Value tensor_scatter(Mapping& m) {
    const std::size_t axis = m.axis(-2);
    const std::string mode = m.text("mode", "linear");
    expect(mode == "linear" || mode == "circular", "it has the unknown mode '{}'", mode);
    const Shape& cache = m.shape(0);
    const Shape& update = m.shape(1);
    const Integers axes{static_cast<std::int64_t>(axis)};
    expect(axis > 0 && update.size() == cache.size() && update[axis] <= cache[axis] &&
               with_ones(update, axes) == with_ones(cache, axes),
           "an update {} does not fit a cache {} along axis {}", update, cache, axis);
    if (m.in(1).count() == 0) {
        return m.in();
    }
    Value rows =
        broadcast(places(m.builder, update[axis], DataType::Int64), {cache[0], update[axis]});
    if (m.has_input(2)) {
        expect(m.shape(2) == Shape{cache[0]},
               "its indices {} are not one for each row of the batch", m.shape(2));
        const Value first = along(m.in(2), 0, 2);
        const Value length = first.whole(cache[axis]);
        const Value start = apply("require", {first, compare("less_equal", first.whole(0), first)},
                                  {{"message", "an index is negative"}});
        rows = mode == "linear"
                   ? rows + start
                   : apply("floor_mod", {rows + apply("floor_mod", {start, length}), length});
    }
    return apply("scatter", {m.in(0), rows, m.in(1)}, {{"axis", axes[0]}, {"batch_dims", 1}});
}

}  // namespace

Mappers attention_mappers() {
    const Mappers own{
        {"Attention", attention,
         "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode "
         "right_window_size scale softcap softmax_precision",
         FloatInputs::OfAnyTypes},
        {"RotaryEmbedding", rotary_embedding, "interleaved num_heads rotary_embedding_dim"},
        {"TensorScatter", tensor_scatter, "axis mode"},
        {"ai.onnx.preview.FlexAttention", flex_attention,
         "prob_mod scale score_mod softmax_precision"},
    };
    return together({own, linear_attention_mappers()});
}

}  // namespace npu::umd::onnx
