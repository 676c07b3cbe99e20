// SPDX-License-Identifier: MIT
#include "umd/import/onnx/heads.hpp"

namespace npu::umd::onnx {

Value split_heads(const Value& x, std::int64_t heads) {
    const Shape& s = x.shape();
    expect(s.size() == 3 && heads > 0 && s[2] % heads == 0, "{} heads do not fit the shape {}",
           heads, s);
    return swapped(reshaped(x, {s[0], s[1], heads, s[2] / heads}), 1, 2);
}

Value merge_heads(const Value& x) {
    const Shape& s = x.shape();
    return reshaped(swapped(x, 1, 2), {s[0], s[2], s[1] * s[3]});
}

Heads::Heads(const Value& queries, const Value& keys, const Value& values)
    : query(queries), key(keys), value(values) {
    const Shape& q = query.shape();
    const Shape& k = key.shape();
    const Shape& v = value.shape();
    expect(q.size() == 4 && k.size() == 4 && v.size() == 4 && q[0] == k[0] && q[3] == k[3] &&
               k[1] > 0 && q[1] % k[1] == 0 && dimensions(k, 0, 3) == dimensions(v, 0, 3),
           "queries {}, keys {} and values {} do not belong together", q, k, v);
    expect(query.type() == key.type() && is_float(query.type()) && is_float(value.type()),
           "its queries are {}, its keys {} and its values {}", name_of(query.type()),
           name_of(key.type()), name_of(value.type()));
}

std::int64_t Heads::follow(const Value& past_key, const Value& past_value) {
    expect(bool{past_key} == bool{past_value}, "it has only one of the past keys and values");
    if (!past_key) {
        return 0;
    }
    expect(past_key.rank() == 4 && past_value.rank() == 4 &&
               past_key.shape()[2] == past_value.shape()[2],
           "past keys {} and values {} do not belong together", past_key.shape(),
           past_value.shape());
    key = joined({past_key, key}, 2);
    value = joined({past_value, value}, 2);
    return past_key.shape()[2];
}

void Heads::restrict(const Value& more) {
    if (!more) {
        return;
    }
    const Shape scores{batch(), query.shape()[1], queries(), keys()};
    expect(broadcast_shapes(more.shape(), scores) == scores,
           "a mask of shape {} does not fit the scores {}", more.shape(), scores);
    const auto is_bool = [](const Value& x) { return x.type() == DataType::Bool; };
    const Value own = is_bool(more) ? more : widened(more);
    if (!mask) {
        mask = own;
    } else if (is_bool(mask) == is_bool(own)) {
        mask = is_bool(own) ? compare("logical_and", mask, own) : mask + own;
    } else {
        const Value bias = is_bool(own) ? mask : own;
        mask = select(is_bool(own) ? own : mask, bias, bias.scalar(-HUGE_VAL));
    }
}

void Heads::window(const Value& offset, std::int64_t before, std::int64_t after) {
    Builder& builder = query.builder();
    const Value own = offset + along(places(builder, queries(), DataType::Float32), 0, 2);
    const Value other = places(builder, keys(), DataType::Float32);
    if (before >= 0) {
        restrict(compare("less_equal", own + static_cast<double>(-before), other));
    }
    if (after >= 0) {
        restrict(compare("less_equal", other, own + static_cast<double>(after)));
    }
}

void Heads::make_causal(std::int64_t offset) {
    if (offset == 0) {
        is_causal = true;
    } else if (offset + 1 < keys()) {
        window(query.builder().reals({static_cast<float>(offset)}), -1, 0);
    }
}

void Heads::keep_first(const Value& lengths) {
    restrict(compare("less", places(query.builder(), keys(), DataType::Float32), lengths));
}

Values Heads::attend(double scale, Attributes attributes, const Value& sinks) const {
    attributes.set("scale", scale);
    attributes.set("causal", is_causal);
    Values results =
        query.builder().add("attention", {query, key, value, mask, sinks}, std::move(attributes));
    results.back() = cast(results.back(), query.type());
    return results;
}

double Heads::default_scale() const {
    return 1 / std::sqrt(static_cast<double>(std::max<std::int64_t>(query.shape()[3], 1)));
}

double Heads::scale_of(const Mapping& m) const {
    return m.real("scale", 0) != 0 ? m.real("scale", 0) : default_scale();
}

Value places(Builder& builder, std::int64_t count, DataType type) {
    refuse_if(count > 1 << 24, "more than 2^24 positions");
    return cast(builder.integers(sequence(count), DataType::Int32), type);
}

Value per_row(const Value& list, std::int64_t batch) {
    expect(list.count() == batch && !is_float(list.type()),
           "lengths of shape {} are not {} integers", list.shape(), batch);
    return reshaped(cast(list, DataType::Float32), {batch, 1, 1, 1});
}

Value rotated(const Value& heads, const Value& cos, const Value& sin, bool interleaved) {
    expect(cos.rank() == 3 && cos.shape() == sin.shape() && cos.shape()[1] == heads.shape()[2],
           "cosines {} and sines {} do not fit the heads {}", cos.shape(), sin.shape(),
           heads.shape());
    const Shape shape = unsqueezed(cos.shape(), {1});
    return apply("rotary", {heads, reshaped(cos, shape), reshaped(sin, shape)},
                 {{"interleaved", interleaved}});
}

Value rotated(const Value& heads, const Value& cos, const Value& sin, const Value& positions,
              bool interleaved) {
    expect(cos.rank() == 2 && positions.rank() == 2,
           "positions {} cannot pick from cosines of shape {}", positions.shape(), cos.shape());
    return rotated(heads, gathered(cos, 0, positions), gathered(sin, 0, positions), interleaved);
}

Mappers together(std::initializer_list<Mappers> families) {
    Mappers all;
    for (const Mappers& family : families) {
        all.insert(all.end(), family.begin(), family.end());
    }
    return all;
}

}  // namespace npu::umd::onnx
