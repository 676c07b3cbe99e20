// SPDX-License-Identifier: MIT
// What the mappings of attention share. Heads are [batch, heads, positions, size].
#pragma once

#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {

// From [batch, positions, heads * size], and back.
Value split_heads(const Value& x, std::int64_t heads);
Value merge_heads(const Value& x);

struct Heads {
    // Throws unless they fit together.
    Heads(const Value& queries, const Value& keys, const Value& values);

    // Puts earlier keys and values, if there are any, before the others, and gives their number.
    std::int64_t follow(const Value& past_key, const Value& past_value);
    // Hides more keys, or adds to the scores. A null mask does nothing.
    void restrict(const Value& more);
    // Leaves a query the keys from `before` places before its own to `after` places after it. A
    // negative number sets no limit. The first query's place is `offset`, which is fp32.
    void window(const Value& offset, std::int64_t before, std::int64_t after);
    void make_causal(std::int64_t offset);
    // Leaves each row of the batch this many keys.
    void keep_first(const Value& lengths);

    // The results of the graph's `attention`, in the query's type.
    Values attend(double scale, Attributes attributes = {}, const Value& sinks = {}) const;
    // For ONNX Runtime's own operators, in which a `scale` of 0 is the default too.
    double scale_of(const Mapping& m) const;
    double default_scale() const;

    std::int64_t batch() const { return query.shape()[0]; }
    std::int64_t queries() const { return query.shape()[2]; }
    std::int64_t keys() const { return key.shape()[2]; }

    Value query;
    Value key;
    Value value;
    Value mask;
    bool is_causal = false;  // besides what the mask says
};

// 0, 1, ..., count - 1, as a list of this type.
Value places(Builder& builder, std::int64_t count, DataType type);
// A list with an integer for each row of the batch, as fp32 [batch, 1, 1, 1].
Value per_row(const Value& list, std::int64_t batch);

// Turns heads by the angles of tables [batch or 1, positions, pairs].
Value rotated(const Value& heads, const Value& cos, const Value& sin, bool interleaved);
// The same with tables [places, pairs], of which `positions` [batch or 1, positions] picks rows.
Value rotated(const Value& heads, const Value& cos, const Value& sin, const Value& positions,
              bool interleaved);

// com.microsoft.Attention after its projection, which gives [batch, positions, queries + keys +
// values]. The last three may be null. It leaves the present keys and values as a further output.
Value attend_packed(Mapping& m, const Value& projected, const Value& mask, const Value& past,
                    const Value& bias);

// These belong to attention_mappers() and fused_mappers().
Mappers linear_attention_mappers();
Mappers fused_attention_mappers();
Mappers group_attention_mappers();
Mappers expert_mappers();
Mappers together(std::initializer_list<Mappers> families);

}  // namespace npu::umd::onnx
