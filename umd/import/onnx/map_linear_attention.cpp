// SPDX-License-Identifier: MIT
// Layers that carry a state of a fixed size in place of a cache.
#include "umd/graph/control.hpp"
#include "umd/import/onnx/heads.hpp"

namespace npu::umd::onnx {
namespace {

// As fp32 [time, batch, heads, size], with each head there `repeats` times.
Value steps_of(const Mapping& m, std::size_t index, std::int64_t heads, std::int64_t repeats = 1) {
    const Shape& s = m.shape(index);
    expect(s.size() == 3 && dimensions(s, 0, 2) == dimensions(m.shape(), 0, 2) && heads > 0 &&
               s[2] > 0 && s[2] % heads == 0,
           "its input {} of shape {} does not have the queries' steps and {} heads", index, s,
           heads);
    const std::int64_t size = s[2] / heads;
    const Value x = reshaped(swapped(widened(m.in(index)), 0, 1), {s[1], s[0], heads, 1, size});
    return reshaped(broadcast(x, {s[1], s[0], heads, repeats, size}),
                    {s[1], s[0], heads * repeats, size});
}

// The state is [batch, heads, key size, value size]. The inputs of a step are its queries, key and
// value, and then its decay and its rate if the rule has those.
Pass linear_step(const Values& rows, Value state, bool decays, bool corrects) {
    const auto column = [](const Value& x) { return reshaped(x, concatenated(x.shape(), {1})); };
    const Shape& shape = state.shape();
    Value value = swapped(column(rows[2]));
    if (decays) {
        state = state * column(rows[3]);
    }
    if (corrects) {
        value = (value - apply("matmul", {swapped(column(rows[1])), state})) * column(rows.back());
    }
    state = state + column(rows[1]) * value;
    const Value queries =
        reshaped(rows[0], {shape[0], shape[1], rows[0].shape()[1] / shape[1], shape[2]});
    return {{state}, {apply("matmul", {queries, state})}};
}

Value linear_attention(Mapping& m) {
    const std::string rule = m.text("update_rule", "gated_delta");
    expect(is_among(rule, "linear gated delta gated_delta"), "it has the unknown rule '{}'", rule);
    const bool decays = rule.starts_with("gated");
    const bool corrects = rule.ends_with("delta");
    expect(m.has_input(4) == decays && m.has_input(5) == corrects,
           "its decay and beta do not suit the rule '{}'", rule);
    const std::int64_t readers = m.integer("q_num_heads");
    const std::int64_t keys = m.integer("kv_num_heads");
    const std::int64_t heads = m.integer("v_num_heads", 0) != 0 ? m.integer("v_num_heads") : keys;
    expect(m.in().rank() == 3 && std::min({readers, keys, heads}) > 0 && readers % keys == 0 &&
               heads % keys == 0 && (heads == keys || readers == keys),
           "{} heads of queries, {} of keys and {} of values do not fit together", readers, keys,
           heads);

    Values steps{steps_of(m, 0, readers, heads / keys), steps_of(m, 1, keys, heads / keys),
                 steps_of(m, 2, heads)};
    const Shape shape{m.shape()[0], heads, steps[1].shape()[3], steps[2].shape()[3]};
    expect(steps[0].shape()[3] == shape[2], "its queries and keys differ in size");
    if (decays) {
        const std::int64_t each =
            steps.emplace_back(apply("exp", {steps_of(m, 4, heads)})).shape()[3];
        expect(each == 1 || each == shape[2], "its decay has the shape {}", m.shape(4));
    }
    if (corrects) {
        const bool is_shared = m.in(5).rank() == 3 && m.shape(5)[2] == 1;
        expect(steps.emplace_back(steps_of(m, 5, is_shared ? 1 : heads)).shape()[3] == 1,
               "its beta has the shape {}", m.shape(5));
    }
    const Value first = m.has_input(3) ? m.in(3) : broadcast(m.in().scalar(0), shape);
    expect(first.shape() == shape, "its state has the shape {} in place of {}", first.shape(),
           shape);

    const Values results =
        scan(steps, {widened(first)}, [&](const Values& rows, const Values& carried) {
            Pass pass = linear_step(rows, carried[0], decays, corrects);
            if (m.has_output(2)) {
                pass.rows.push_back(pass.carried[0]);
            }
            return pass;
        });
    const double scale =
        m.real("scale", 0) != 0 ? m.real("scale", 0) : 1 / std::sqrt(static_cast<double>(shape[2]));
    const Value read = reshaped(swapped(results[1] * scale, 0, 1),
                                {shape[0], m.shape()[1], steps[0].shape()[2] * shape[3]});
    return m.give({cast(read, m.in().type()), cast(results[0], first.type()),
                   m.has_output(2) ? cast(swapped(results[2], 0, 1), first.type()) : Value()});
}

Value causal_convolution(Mapping& m) {
    const std::string activation = m.text("activation", "none");
    expect(is_among(activation, "none silu swish"), "it has the unknown activation '{}'",
           activation);
    const Shape& x = m.shape(0);
    const Shape& w = m.shape(1);
    const std::int64_t dilation = m.integer("dilation", 1);
    expect(x.size() == 3 && w.size() == 3 && w[0] == x[1] && w[1] == 1 && w[2] > 0 && dilation > 0,
           "weights {} with a dilation of {} do not fit an input of shape {}", w, dilation, x);
    const Shape kept{x[0], x[1], (w[2] - 1) * dilation};
    const Value past = m.has_input(3) ? m.in(3) : broadcast(m.in().scalar(0), kept);
    expect(past.shape() == kept, "its state has the shape {} in place of {}", past.shape(), kept);
    const Value all = joined({past, m.in()}, 2);
    const Value present = sliced(all, 2, x[2], kept[2]);
    if (m.in().count() == 0) {
        return m.give({m.in(), present});
    }
    const Value y = apply(
        "convolution", {all, m.in(1), m.optional_in(2)},
        {{"strides", Integers{1}}, {"dilations", Integers{dilation}}, {"padding", Integers{0, 0}}});
    return m.give({activation == "none" ? y : apply("silu", {y}), present});
}

}  // namespace

Mappers linear_attention_mappers() {
    return {
        {"CausalConvWithState", causal_convolution, "activation dilation"},
        {"LinearAttention", linear_attention,
         "chunk_size kv_num_heads q_num_heads scale update_rule v_num_heads",
         FloatInputs::OfAnyTypes},
    };
}

}  // namespace npu::umd::onnx
