// SPDX-License-Identifier: MIT
// ONNX Runtime's GroupQueryAttention: a decoder's attention, with its positions and its cache.
//
// The batch's greatest length decides the shapes. Each row's own length is data, and says where in
// the cache its new keys go.
#include "umd/import/onnx/heads.hpp"

namespace npu::umd::onnx {
namespace {

enum Input : std::uint8_t {
    kQuery,
    kKey,
    kValue,
    kPastKey,
    kPastValue,
    kLastPlaces,
    kTotalLength,
    kCosines,
    kSines,
    kPositions,
    kBias,
    kSinks,
    kKeyScale,
    kValueScale,
    kQueryNorm,
    kKeyNorm,
    kQueryLengths,
};

Heads heads_of(const Mapping& m) {
    const std::int64_t count = m.integer("num_heads");
    const std::int64_t groups = m.integer("kv_num_heads");
    expect(count > 0 && groups > 0, "it has {} heads in {} groups", count, groups);
    if (m.has_input(kKey)) {
        return {split_heads(m.in(kQuery), count), split_heads(m.in(kKey), groups),
                split_heads(m.in(kValue), groups)};
    }
    const Values parts =
        split(split_heads(m.in(kQuery), count + 2 * groups), 1, {count, groups, groups});
    return {parts[0], parts[1], parts[2]};
}

void normalize(const Mapping& m, Heads& heads) {
    const float common = m.real("qk_norm_epsilon", 1e-6F);
    heads.query = apply("rms_norm", {heads.query, m.in(kQueryNorm)},
                        {{"epsilon", m.real("q_norm_epsilon", common)}});
    heads.key = apply("rms_norm", {heads.key, m.in(kKeyNorm)},
                      {{"epsilon", m.real("k_norm_epsilon", common)}});
}

// `rows` [batch or 1, new] are the new tokens' places in the cache. A prompt counts on from the
// first of the positions that are given.
void rotate(const Mapping& m, Heads& heads, const Value& rows, bool is_prompt) {
    Value positions = rows;
    if (const Value given = m.optional_in(kPositions)) {
        expect(given.rank() == 2 && given.count() > 0 &&
                   (is_prompt || given.shape() == Shape{heads.batch(), heads.queries()}),
               "its positions have the shape {}", given.shape());
        positions =
            is_prompt ? cast(rows, given.type()) + sliced(sliced(given, 0, 0, 1), 1, 0, 1) : given;
    }
    for (Value* x : {&heads.query, &heads.key}) {
        *x = rotated(*x, m.in(kCosines), m.in(kSines), positions, m.flag("rotary_interleaved"));
    }
}

Value with_length(const Value& x, std::int64_t length) {
    return padded(x, {0, 0, 0, 0, 0, length - x.shape()[2], 0, 0});
}

// What lies beyond a row's tokens becomes zeros, since even a hidden NaN would spoil a product.
Value updated(const Value& past, const Value& fresh, const Value& counts, const Value& rows,
              std::int64_t length) {
    const Value is_kept =
        compare("less", along(places(past.builder(), length, DataType::Float32), 0, 2), counts);
    return apply("scatter",
                 {select(is_kept, with_length(past, length), past.scalar(0)), rows, fresh},
                 {{"axis", 2}, {"batch_dims", 1}});
}

// Each row's number of tokens, with the new ones. Only a prompt may have padding among those.
Value lengths_of(const Mapping& m, const Heads& heads, std::int64_t total, std::int64_t room) {
    const std::int64_t fresh = heads.queries();
    const Value lengths = per_row(m.in(kLastPlaces), heads.batch()) + 1;
    const Value bounded = clamped(lengths, static_cast<double>(total == fresh ? 1 : fresh),
                                  static_cast<double>(std::min(total, room + fresh)));
    return apply("require", {lengths, compare("equal", lengths, bounded)},
                 {{"message", "seqlens_k does not fit the cache and total_sequence_length"}});
}

Value sinks_of(const Mapping& m, const Heads& heads) {
    if (m.has_input(kSinks)) {
        expect(m.shape(kSinks) == Shape{heads.query.shape()[1]}, "its sinks have the shape {}",
               m.shape(kSinks));
        return along(m.in(kSinks), 0, 3);
    }
    return m.integer("smooth_softmax", 0) == 1 ? heads.query.scalar(0) : Value();
}

Value group_query_attention(Mapping& m) {
    refuse_if(m.has_input(kKeyScale) || m.has_input(kValueScale) ||
                  m.text("k_quant_type", "NONE") != "NONE" ||
                  m.text("v_quant_type", "NONE") != "NONE",
              "a quantized cache");
    refuse_if(m.flag("sliding_window_cache"), "a cache that holds only a window");
    refuse_if(m.has_input(kQueryLengths), "query_seqlens");
    Heads heads = heads_of(m);
    const std::int64_t fresh = heads.queries();
    refuse_if(heads.keys() != fresh, "more or fewer new keys than queries");
    const auto past_of = [&](Input index, const Value& x) {
        const Value past = m.has_input(index) ? m.in(index) : sliced(x, 2, 0, 0);
        expect(past.rank() == 4 && with_ones(past.shape(), {2}) == with_ones(x.shape(), {2}),
               "a cache {} does not fit the heads {}", past.shape(), x.shape());
        return past;
    };
    const Value past_key = past_of(kPastKey, heads.key);
    const Value past_value = past_of(kPastValue, heads.value);
    const std::int64_t room = past_key.shape()[2];
    expect(past_value.shape()[2] == room, "it has more or fewer past keys than values");
    const std::int64_t total = m.value(kTotalLength);
    expect(total >= fresh && fresh > 0, "it has {} new tokens in a total of {}", fresh, total);

    const bool is_prompt = total == fresh;
    const Value lengths = lengths_of(m, heads, total, room);
    const Value earlier = is_prompt ? lengths.scalar(0) : lengths + static_cast<double>(-fresh);
    const Value rows = reshaped(cast(earlier, DataType::Int32), {earlier.count(), 1}) +
                       places(m.builder, fresh, DataType::Int32);
    if (m.has_input(kQueryNorm) || m.has_input(kKeyNorm)) {
        normalize(m, heads);
    }
    if (m.flag("do_rotary")) {
        rotate(m, heads, rows, is_prompt);
    }
    const std::int64_t length = std::max(total, room);
    const auto present_of = [&](const Value& past, const Value& x) {
        return is_prompt ? with_length(x, length) : updated(past, x, earlier, rows, length);
    };
    const Value present_key = present_of(past_key, heads.key);
    const Value present_value = present_of(past_value, heads.value);
    if (!is_prompt) {
        heads.key = sliced(present_key, 2, 0, total);
        heads.value = sliced(present_value, 2, 0, total);
    }

    const bool is_causal = m.integer("causal", 1) != 0;
    const std::int64_t window = m.integer("local_window_size", -1);
    refuse_if(window == 0 || (window > 0 && !is_causal),
              "an empty window, or one that is not causal");
    heads.keep_first(lengths);
    heads.window(earlier, window > 0 ? window - 1 : -1, is_causal && fresh > 1 ? 0 : -1);
    heads.restrict(m.optional_in(kBias));
    const Attributes manner{{"softcap", std::max(m.real("softcap", 0), 0.0F)}};
    const Value mixed = heads.attend(heads.scale_of(m), manner, sinks_of(m, heads))[0];
    return m.give({merge_heads(mixed), present_key, present_value});
}

}  // namespace

Mappers group_attention_mappers() {
    return {
        {"com.microsoft.GroupQueryAttention", group_query_attention,
         "causal do_rotary k_norm_epsilon k_quant_type kv_cache_bit_width kv_num_heads "
         "local_window_size num_heads q_norm_epsilon qk_norm_epsilon qk_output rotary_interleaved "
         "scale sliding_window_cache smooth_softmax softcap v_quant_type"},
    };
}

}  // namespace npu::umd::onnx
