// SPDX-License-Identifier: MIT
// ONNX Runtime's fused norms, activations and products.
#include "umd/import/onnx/heads.hpp"

namespace npu::umd::onnx {
namespace {

// An optional list along the input's last axis.
Value per_element(const Mapping& m, std::size_t index, const Value& x) {
    const Value list = m.optional_in(index);
    expect(!list || (x.rank() > 0 && list.shape() == Shape{x.shape().back()}),
           "its input {} is no list along the last axis of {}", index, x.shape());
    return list;
}

// In fp32.
Value biased(const Mapping& m, std::size_t index, const Value& x) {
    const Value bias = per_element(m, index, x);
    return bias ? widened(x) + bias : widened(x);
}

Value plus_skip(const Value& x, const Value& skip) {
    expect(broadcast_shapes(x.shape(), skip.shape()) == x.shape(),
           "a skip {} does not fit the shape {}", skip.shape(), x.shape());
    return widened(x) + skip;
}

Value normalized(const Mapping& m, std::string_view kind, const Values& inputs, DataType type) {
    return apply(kind, inputs, {{"epsilon", m.real("epsilon", 1e-12F)}}, type);
}

// ONNX Runtime's CPU leaves the two outputs for statistics unwritten, so they are refused.
Value skip_layer_norm(Mapping& m) {
    const Value sum = biased(m, 4, plus_skip(m.in(0), m.in(1)));
    const Values inputs{sum, per_element(m, 2, sum), per_element(m, 3, sum)};
    const DataType type = m.in().type();
    return m.give({normalized(m, "layer_norm", inputs, type), {}, {}, cast(sum, type)});
}

Value skip_rms_norm(Mapping& m) {
    const Value sum = biased(m, 3, plus_skip(m.in(0), m.in(1)));
    const Values inputs{sum, per_element(m, 2, sum)};
    const DataType type = m.in().type();
    return m.give({normalized(m, "rms_norm", inputs, type), {}, {}, cast(sum, type)});
}

Value rms_norm(Mapping& m) {
    const float epsilon = m.real("epsilon", 1e-5F);
    const auto first = static_cast<std::int64_t>(m.axis(-1));
    if (m.has_output(1)) {
        const Value x = widened(m.in());
        const Value mean = reduced("mean", x * x, range(first, std::ssize(x.shape()), 1));
        m.further_outputs = {apply("rsqrt", {mean + epsilon})};
    }
    return apply("rms_norm", {m.in(0), m.in(1)}, {{"axis", first}, {"epsilon", epsilon}},
                 m.in(1).type());
}

// Its second output is the number of ones in each row of the mask.
Value embed_layer_norm(Mapping& m) {
    const Shape& shape = m.shape();
    expect(shape.size() == 2, "its tokens have the shape {}", shape);
    const auto rows = [&](std::size_t table, const Value& indices) {
        expect(m.in(table).rank() == 2 && m.shape(table)[1] == m.shape(2).back(),
               "its input {} is no table of embeddings", table);
        return gathered(m.in(table), 0, indices);
    };
    const Value positions = m.has_input(8) ? m.in(8) : places(m.builder, shape[1], DataType::Int32);
    Value sum = plus_skip(rows(2, m.in(0)), rows(3, positions));
    if (m.has_input(1) || m.has_input(4)) {
        sum = plus_skip(sum, rows(4, m.in(1)));
    }
    Value lengths = broadcast(m.builder.integers({0}, DataType::Int32), {shape[0]});
    if (m.has_input(7) && m.in().count() > 0) {
        expect(m.shape(7) == shape, "its mask {} does not fit its tokens {}", m.shape(7), shape);
        const Value ones = cast(compare("equal", m.in(7), m.in(7).scalar(1)), DataType::Int32);
        lengths = reshaped(reduced("sum", ones, {1}), {shape[0]});
    }
    const Values inputs{sum, per_element(m, 5, sum), per_element(m, 6, sum)};
    const DataType type = m.in(2).type();
    return m.give({normalized(m, "layer_norm", inputs, type), lengths, cast(sum, type)});
}

Value normalized_groups(const Mapping& m, const Value& x) {
    const bool is_last = m.integer("channels_last", 1) != 0;
    expect(x.rank() == 4, "its input has the shape {}", x.shape());
    const Value y =
        apply("group_norm", {is_last ? transposed(x, {0, 3, 1, 2}) : x, m.in(1), m.in(2)},
              {{"groups", m.integer("groups")}, {"epsilon", m.real("epsilon", 1e-5F)}},
              DataType::Float32);
    const Value z = cast(m.flag("activation") ? apply("silu", {y}) : y, m.in().type());
    return is_last ? transposed(z, {0, 2, 3, 1}) : z;
}

// A skip that is a matrix has a value for each picture and channel.
Value skip_group_norm(Mapping& m) {
    refuse_if(m.integer("channels_last", 1) == 0, "the channels first");
    const Value skip =
        m.in(3).rank() == 2 ? reshaped(m.in(3), unsqueezed(m.shape(3), {1, 2})) : m.in(3);
    const Value sum = biased(m, 4, plus_skip(m.in(), skip));
    return m.give({normalized_groups(m, sum), cast(sum, m.in().type())});
}

Map gelu(bool approximate) {
    return [=](Mapping& m) {
        return apply("gelu", {biased(m, 1, m.in())}, {{"approximate", approximate}}, m.in().type());
    };
}

Value quick_gelu(Mapping& m) {
    const Value x = widened(m.in());
    return cast(x * apply("logistic", {x * m.real("alpha", 1.702F)}), m.in().type());
}

Value bias_split_gelu(Mapping& m) {
    const Value x = biased(m, 1, m.in());
    expect(x.rank() > 0 && x.shape().back() % 2 == 0, "the shape {} has no two halves", x.shape());
    const Values halves = split(x, x.rank() - 1, Integers(2, x.shape().back() / 2));
    return cast(halves[0] * apply("gelu", {halves[1]}), m.in().type());
}

Value bias_add(Mapping& m) {
    return cast(plus_skip(biased(m, 1, m.in()), m.in(2)), m.in().type());
}

// With `batch_inside`, the first axis is the matrices' rows.
Value operand(const Value& x, bool batch_inside, bool is_transposed) {
    Integers axes = sequence(std::ssize(x.shape()));
    if (batch_inside) {
        expect(x.rank() >= 3, "an operand of shape {} has no batch to transpose", x.shape());
        std::rotate(axes.begin(), axes.begin() + 1, axes.end() - 1);
    }
    if (is_transposed && x.rank() > 1) {
        std::iter_swap(axes.end() - 2, axes.end() - 1);
    }
    return transposed(x, axes);
}

Value fused_matmul(Mapping& m) {
    refuse_if(!is_float(m.in().type()), name_of(m.in().type()));
    const Value product = apply("matmul",
                                {operand(m.in(0), m.flag("transBatchA"), m.flag("transA")),
                                 operand(m.in(1), m.flag("transBatchB"), m.flag("transB"))},
                                {}, DataType::Float32);
    return cast(product * m.real("alpha", 1), m.in().type());
}

// The mapping of one of ONNX's own activations, which the attribute `activation` names.
Value activated(const Mapping& m, const Value& x, SourceAttributes attributes) {
    const std::string kind = m.text("activation", "");
    if (kind.empty()) {
        return x;
    }
    refuse_if(!is_among(kind,
                        "Clip Elu HardSigmoid HardSwish LeakyRelu Relu Selu Sigmoid Softplus "
                        "Softsign Tanh ThresholdedRelu"),
              "the activation " + kind);
    const SourceOperator op{
        .kind = kind, .inputs = {m.op.inputs[0]}, .attributes = std::move(attributes)};
    Mapping inner{.op = op, .tensors = m.tensors, .replaced_inputs = {x}};
    return m.tensors.source.dialect->mappers.at(kind).map(inner);
}

Value fused_gemm(Mapping& m) {
    SourceAttributes attributes;
    for (const std::string name : {"alpha", "beta", "gamma"}) {
        if (m.has("activation_" + name)) {
            attributes.emplace(name, double{m.real("activation_" + name, 0)});
        }
    }
    return activated(m, m.tensors.source.dialect->mappers.at("Gemm").map(m), attributes);
}

Value fused_convolution(Mapping& m) {
    const bool is_clip = m.text("activation", "") == "Clip";
    const auto values = m.attribute<std::vector<float>>("activation_params", std::vector<float>());
    SourceAttributes attributes;
    if (!values.empty()) {
        attributes.emplace(is_clip ? "min" : "alpha", double{values[0]});
    }
    if (values.size() > 1) {
        attributes.emplace(is_clip ? "max" : "beta", double{values[1]});
    }
    const Value y = convolution(m, m.in(0), m.in(1), m.optional_in(2));
    return activated(m, m.has_input(3) ? cast(plus_skip(y, m.in(3)), y.type()) : y, attributes);
}

Value channels_last_convolution(Mapping& m) {
    expect(m.in(0).rank() == 4 && m.in(1).rank() == 4, "weights {} do not fit an input of shape {}",
           m.shape(1), m.shape(0));
    m.replaced_inputs = {transposed(m.in(0), {0, 3, 1, 2}), transposed(m.in(1), {0, 3, 1, 2})};
    return transposed(convolution(m, m.in(0), m.in(1), m.optional_in(2)), {0, 2, 3, 1});
}

}  // namespace

Mappers fused_mappers() {
    using enum FloatInputs;
    constexpr std::string_view kGroups = "activation channels_last epsilon groups";
    const Mappers own{
        {"SimplifiedLayerNormalization", rms_norm, "axis epsilon stash_type", OfAnyTypes},
        {"com.microsoft.BiasAdd", bias_add},
        {"com.microsoft.BiasGelu", gelu(false)},
        {"com.microsoft.BiasSplitGelu", bias_split_gelu},
        {"com.microsoft.EmbedLayerNormalization", embed_layer_norm, "epsilon mask_index_type"},
        {"com.microsoft.FastGelu", gelu(true)},
        {"com.microsoft.FusedConv", fused_convolution,
         "activation activation_params auto_pad dilations group kernel_shape pads strides"},
        {"com.microsoft.FusedGemm", fused_gemm,
         "activation activation_alpha activation_beta activation_gamma alpha beta transA transB"},
        {"com.microsoft.FusedMatMul", fused_matmul, "alpha transA transB transBatchA transBatchB"},
        {"com.microsoft.Gelu", gelu(false)},
        {"com.microsoft.GroupNorm", [](Mapping& m) { return normalized_groups(m, m.in()); },
         kGroups, OfAnyTypes},
        {"com.microsoft.NhwcConv", channels_last_convolution,
         "auto_pad dilations group kernel_shape pads strides"},
        {"com.microsoft.QuickGelu", quick_gelu, "alpha"},
        {"com.microsoft.SkipGroupNorm", skip_group_norm, kGroups, OfAnyTypes},
        {"com.microsoft.SkipLayerNormalization", skip_layer_norm, "epsilon"},
        {"com.microsoft.SkipSimplifiedLayerNormalization", skip_rms_norm, "epsilon"},
        {"com.microsoft.TransposeMatMul", fused_matmul, "alpha transA transB"},
    };
    return together({own, fused_attention_mappers(), group_attention_mappers(), expert_mappers()});
}

}  // namespace npu::umd::onnx
