// SPDX-License-Identifier: MIT
// The attention of encoders, and rotary positions, as ONNX Runtime's optimizer writes them.
#include "umd/import/onnx/heads.hpp"

namespace npu::umd::onnx {
namespace {

// A list has the end of each row's keys, and then maybe their starts. Any other mask has a positive
// number for each key that counts.
Value counting_keys(const Value& mask, const Heads& heads) {
    expect(!is_float(mask.type()) && mask.type() != DataType::Bool, "its mask is no integers");
    const std::int64_t batch = heads.batch();
    if (mask.rank() == 2 || mask.rank() == 3) {
        expect(mask.shape().back() == heads.keys(), "its mask {} does not fit {} keys",
               mask.shape(), heads.keys());
        const Shape shape =
            unsqueezed(mask.shape(), mask.rank() == 2 ? Integers{1, 2} : Integers{1});
        return compare("less", mask.whole(0), reshaped(mask, shape));
    }
    refuse_if(mask.rank() == 4 || mask.shape() == Shape{3 * batch + 2},
              "a mask in a form for GPUs");
    expect(mask.shape() == Shape{batch} || mask.shape() == Shape{2 * batch},
           "its mask {} does not fit a batch of {}", mask.shape(), batch);
    const Value keys = places(mask.builder(), heads.keys(), DataType::Float32);
    const Value early = compare("less", keys, per_row(sliced(mask, 0, 0, batch), batch));
    return mask.count() == batch
               ? early
               : compare(
                     "logical_and", early,
                     compare("less_equal", per_row(sliced(mask, 0, batch, batch), batch), keys));
}

// Padding only lowers a score, so a row that is all padding still attends.
Value attended(const Mapping& m, Heads& heads, std::int64_t past, const Value& mask,
               const Value& bias) {
    if (mask) {
        const Value lowered = m.builder.reals({m.real("mask_filter_value", -10000)});
        heads.restrict(select(counting_keys(mask, heads), lowered.scalar(0), lowered));
    }
    heads.restrict(bias);
    if (m.flag("unidirectional") && heads.queries() > 1) {
        // ONNX Runtime's CPU would show the last query all the surplus keys.
        refuse_if(heads.keys() > past + heads.queries(),
                  "a causal mask over more keys than queries");
        heads.make_causal(past);
    }
    return merge_heads(heads.attend(heads.scale_of(m))[0]);
}

Value projecting_attention(Mapping& m) {
    expect(m.in(1).rank() == 2, "its weights {} are no matrix", m.shape(1));
    return attend_packed(m, apply("matmul", {m.in(0), m.in(1), m.optional_in(2)}), m.optional_in(3),
                         m.optional_in(4), m.optional_in(5));
}

Value multi_head_attention(Mapping& m) {
    refuse_if(!m.has_input(1) || !m.has_input(2), "packed keys and values");
    refuse_if(m.has_input(8) || m.has_input(9), "a cache that is updated in place");
    const std::int64_t count = m.integer("num_heads");
    expect(m.in(0).rank() == 3 && m.in(2).rank() >= 3,
           "its queries {} or values {} are no sequences", m.shape(0), m.shape(2));
    // Keys and values that are heads already come from a cache, and have had their bias.
    const bool is_cached = m.in(1).rank() == 4;
    const std::int64_t width = m.shape(0)[2];
    const std::int64_t value_width = m.shape(2).back() * (is_cached ? count : 1);
    expect(!m.has_input(3) || m.shape(3) == Shape{2 * width + value_width},
           "its bias does not fit its queries, keys and values");
    const auto heads_of = [&](std::int64_t i) {
        const Value x = m.in(i);
        if (i > 0 && is_cached) {
            return x;
        }
        return split_heads(
            m.has_input(3) ? x + sliced(m.in(3), 0, i * width, i < 2 ? width : value_width) : x,
            count);
    };
    Heads heads(heads_of(0), heads_of(1), heads_of(2));
    refuse_if(is_cached && m.has_input(6), "both cached and past keys");
    const std::int64_t past = heads.follow(m.optional_in(6), m.optional_in(7));
    return m.give(
        {attended(m, heads, past, m.optional_in(4), m.optional_in(5)), heads.key, heads.value});
}

// A single position is that of the first token.
Value rotary_embedding(Mapping& m) {
    refuse_if(m.real("scale", 1) != 1, "a scale");
    expect((m.in().rank() == 3 || m.in().rank() == 4) && m.in(2).rank() == 2 && m.shape(2)[1] > 0,
           "cosines {} do not fit an input of shape {}", m.shape(2), m.shape());
    const bool is_packed = m.in().rank() == 3;
    const std::int64_t turning = 2 * m.shape(2)[1];
    const std::int64_t stated = m.integer("rotary_embedding_dim", 0);
    const std::int64_t count = m.integer("num_heads", 0);
    const Value x =
        is_packed ? split_heads(m.in(), count > 0 ? count : m.shape()[2] / turning) : m.in();
    expect(turning == (stated != 0 ? stated : x.shape()[3]),
           "cosines of shape {} do not fit the heads {}", m.shape(2), x.shape());
    Value positions = m.in(1);
    if (positions.rank() < 2 && positions.count() == 1) {
        positions = along(places(m.builder, x.shape()[2], positions.type()), 1, 2) + positions;
    }
    const Value y = rotated(x, m.in(2), m.in(3), positions, m.flag("interleaved"));
    return is_packed ? merge_heads(y) : y;
}

}  // namespace

Value attend_packed(Mapping& m, const Value& projected, const Value& mask, const Value& past,
                    const Value& bias) {
    refuse_if(m.flag("do_rotary"), "rotary positions");
    refuse_if(m.flag("past_present_share_buffer"), "a cache that is updated in place");
    expect(projected.rank() == 3, "its input of shape {} is no batch of sequences", m.shape());
    const std::int64_t width = projected.shape()[2];
    const Integers sizes = m.integers("qkv_hidden_sizes", Integers(3, width / 3));
    expect(
        sizes.size() == 3 && std::ranges::min(sizes) > 0 && sizes[0] + sizes[1] + sizes[2] == width,
        "the sizes {} do not add up to its weights' {}", sizes, width);
    const Values parts = split(projected, 2, sizes);
    const std::int64_t count = m.integer("num_heads");
    Heads heads(split_heads(parts[0], count), split_heads(parts[1], count),
                split_heads(parts[2], count));

    std::int64_t earlier = 0;
    if (past) {
        expect(past.rank() == 5 && past.shape()[0] == 2, "its past has the shape {}", past.shape());
        const auto half = [&](std::int64_t i) {
            return reshaped(sliced(past, 0, i, 1), dimensions(past.shape(), 1, 5));
        };
        earlier = heads.follow(half(0), half(1));
    }
    if (m.has_output(1)) {
        const auto half = [](const Value& x) { return reshaped(x, concatenated({1}, x.shape())); };
        m.further_outputs = {joined({half(heads.key), half(heads.value)}, 0)};
    }
    return attended(m, heads, earlier, mask, bias);
}

Mappers fused_attention_mappers() {
    return {
        {"com.microsoft.Attention", projecting_attention,
         "do_rotary mask_filter_value num_heads past_present_share_buffer qkv_hidden_sizes "
         "rotary_embedding_dim scale unidirectional"},
        {"com.microsoft.MultiHeadAttention", multi_head_attention,
         "mask_filter_value num_heads scale unidirectional"},
        {"com.microsoft.RotaryEmbedding", rotary_embedding,
         "interleaved is_packed_batching num_heads rotary_embedding_dim scale"},
    };
}

}  // namespace npu::umd::onnx
