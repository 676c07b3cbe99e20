// SPDX-License-Identifier: MIT
// ONNX Runtime's mixture of experts.
#include "umd/import/onnx/heads.hpp"

namespace npu::umd::onnx {
namespace {

// In a fused SwiGLU, each gate comes just before what it lets through.
Value activated(const Mapping& m, const Value& x) {
    const std::string name = m.text("activation_type", "relu");
    if (name == "swiglu") {
        refuse_if(m.integer("swiglu_fusion", 0) != 1, "a SwiGLU that is not interleaved");
        const std::int64_t half = x.shape()[2] / 2;
        const double limit = m.real("swiglu_limit", HUGE_VALF);
        const Value gate = clamped(sliced(x, 2, 0, half, 2), -HUGE_VAL, limit);
        const Value other = clamped(sliced(x, 2, 1, half, 2), -limit, limit);
        return gate * apply("logistic", {gate * m.real("activation_alpha", 1)}) *
               (other + m.real("activation_beta", 0));
    }
    refuse_if(!is_among(name, "gelu identity relu silu"), "the activation " + name);
    return name == "relu"   ? clamped(x, 0)
           : name == "gelu" ? apply("gelu", {x}, {{"approximate", 1}})
           : name == "silu" ? apply("silu", {x})
                            : x;
}

// Of x [experts or 1, rows, inputs], by all the experts, or by one of `picked` for each matrix.
Value layer(const Mapping& m, std::size_t index, const Value& x, const Value& picked) {
    const Shape& shape = m.shape(index);
    expect(shape.size() == 3 && shape[0] == m.shape(1)[1] && shape[2] == x.shape()[2],
           "its weights {} do not fit {} experts with {} inputs", shape, m.shape(1)[1],
           x.shape()[2]);
    const auto of_experts = [&](const Value& all) {
        return picked ? gathered(all, 0, picked) : all;
    };
    const Value product = apply("matmul", {x, swapped(of_experts(m.in(index)))});
    if (!m.has_input(index + 1)) {
        return product;
    }
    expect(m.shape(index + 1) == Shape{shape[0], shape[1]}, "a bias {} does not fit the weights {}",
           m.shape(index + 1), shape);
    return product + of_experts(reshaped(m.in(index + 1), {shape[0], 1, shape[1]}));
}

// A few tokens fetch their experts' weights. For more, every expert works on every token.
Value mixture_of_experts(Mapping& m) {
    refuse_if(m.has_input(6) || m.has_input(7), "a third layer");
    refuse_if(m.flag("use_sparse_mixer"), "a sparse mixer");
    refuse_if(m.flag("swiglu_limit_after_activation"), "a limit after the activation");
    expect(m.in(0).rank() >= 2 && m.in(1).rank() == 2 &&
               m.shape(1)[0] * m.shape().back() == m.in().count(),
           "its routes {} do not fit an input of shape {}", m.shape(1), m.shape());
    const std::int64_t tokens = m.shape(1)[0];
    const std::int64_t width = m.shape().back();
    const std::int64_t k = m.integer("k", 1);
    expect(k > 0, "it picks {} experts", k);
    const Values best = m.builder.add("top_k", {apply("softmax", {widened(m.in(1))})}, {{"k", k}});
    const Value shares =
        m.flag("normalize_routing_weights") ? best[0] / reduced("sum", best[0], {1}) : best[0];

    const bool are_few = tokens * k < m.shape(1)[1];
    const Value picked = are_few ? reshaped(best[1], {tokens * k}) : Value();
    const Value x = widened(m.in());
    const Value rows =
        are_few ? reshaped(broadcast(reshaped(x, {tokens, 1, width}), {tokens, k, width}),
                           {tokens * k, 1, width})
                : reshaped(x, {1, tokens, width});
    const Value all = layer(m, 4, activated(m, layer(m, 2, rows, picked)), picked);
    const Value answers =
        are_few ? all
                : apply("gather", {swapped(all, 0, 1), best[1]}, {{"axis", 1}, {"batch_dims", 1}});
    const Value parts = reshaped(answers, {tokens, k, width}) * reshaped(shares, {tokens, k, 1});
    return cast(reshaped(reduced("sum", parts, {1}), m.shape()), m.in().type());
}

}  // namespace

Mappers expert_mappers() {
    return {
        {"com.microsoft.MoE", mixture_of_experts,
         "activation_alpha activation_beta activation_type k normalize_routing_weights "
         "swiglu_fusion swiglu_limit swiglu_limit_after_activation use_sparse_mixer"},
    };
}

}  // namespace npu::umd::onnx
