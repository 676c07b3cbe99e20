// SPDX-License-Identifier: MIT
// Normalisation layers.
#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {
namespace {

float epsilon(const Mapping& m) {
    return m.real("epsilon", 1e-5F);
}

// The mean along the axes from this one on, the inverse of the deviation, and x less the mean.
Values statistics(const Mapping& m, std::size_t first) {
    const Integers axes = range(static_cast<std::int64_t>(first), std::ssize(m.shape()), 1);
    Values moments = m.builder.add("moments", {m.in()}, {{"axes", axes}});
    moments[1] = apply("rsqrt", {moments[1] + epsilon(m)});
    return moments;
}

Value batch_normalization(Mapping& m) {
    // Before opset 14, having outputs for the statistics is what asks for training.
    refuse_if(m.flag("training_mode") || m.op.outputs.size() > 1, "training");
    refuse_if(m.integer("spatial", 1) == 0, "statistics for each position");
    return apply("batch_norm", {m.in(0), m.in(3), m.in(4), m.in(1), m.in(2)},
                 {{"epsilon", epsilon(m)}});
}

Value instance_normalization(Mapping& m) {
    expect(m.in().rank() >= 2, "its input has no channels");
    const auto per_channel = [&](std::size_t index) {
        expect(m.shape(index) == Shape{m.shape()[1]},
               "its input {} has the shape {} in place of [{}]", index, m.shape(index),
               m.shape()[1]);
        return along(widened(m.in(index)), 1, m.in().rank());
    };
    const Values moments = statistics(m, 2);
    return cast(moments[2] * (moments[1] * per_channel(1)) + per_channel(2), m.in().type());
}

Value group_normalization(Mapping& m) {
    refuse_if(m.opset < 21, "the scales for each group of opset 18");
    return apply("group_norm", {m.in(0), m.in(1), m.in(2)},
                 {{"groups", m.integer("num_groups")}, {"epsilon", epsilon(m)}});
}

Value layer_normalization(Mapping& m) {
    refuse_if(m.integer("stash_type", 1) != 1, "statistics that are not float32");
    if (m.has_output(1) || m.has_output(2)) {
        const Values moments = statistics(m, m.axis(-1));
        m.further_outputs = {moments[0], moments[1]};
    }
    return apply("layer_norm", {m.in(0), m.in(1), m.optional_in(2)},
                 {{"axis", m.integer("axis", -1)}, {"epsilon", epsilon(m)}});
}

Value rms_normalization(Mapping& m) {
    const Attributes manner{{"axis", m.integer("axis", -1)}, {"epsilon", epsilon(m)}};
    return cast(apply("rms_norm", {m.in(0), m.in(1)}, manner), m.in(1).type());
}

Value lp_normalization(Mapping& m) {
    const Value x = widened(m.in());
    const std::int64_t p = m.integer("p", 2);
    expect(p == 1 || p == 2, "it has the order {} in place of 1 or 2", p);
    const Integers axes{m.integer("axis", -1)};
    const Value norm = p == 1 ? reduced("sum", apply("abs", {x}), axes)
                              : apply("sqrt", {reduced("sum", x * x, axes)});
    return cast(select(compare("equal", norm, x.scalar(0)), x.scalar(0), x / norm), m.in().type());
}

Value local_response_normalization(Mapping& m) {
    const Value x = widened(m.in());
    const std::int64_t size = m.integer("size");
    expect(x.rank() >= 2 && size > 0, "a size of {} does not fit the shape {}", size, x.shape());
    refuse_if(size > 255, "a size over 255");
    Integers amounts(2 * x.rank());
    amounts[2] = (size - 1) / 2;
    amounts[3] = size / 2;
    const Value squares = padded(x * x, amounts);
    Value sum = sliced(squares, 1, 0, x.shape()[1]);
    for (std::int64_t i = 1; i < size; ++i) {
        sum = sum + sliced(squares, 1, i, x.shape()[1]);
    }
    const Value base =
        sum * (m.real("alpha", 1e-4F) / static_cast<double>(size)) + m.real("bias", 1);
    return cast(x * apply("pow", {base, x.scalar(-m.real("beta", 0.75F))}), m.in().type());
}

}  // namespace

Mappers normalization_mappers() {
    return {
        {"BatchNormalization", batch_normalization, "epsilon momentum spatial training_mode",
         FloatInputs::OfAnyTypes},
        {"GroupNormalization", group_normalization, "epsilon num_groups stash_type"},
        {"InstanceNormalization", instance_normalization, "epsilon"},
        {"LayerNormalization", layer_normalization, "axis epsilon stash_type"},
        {"LpNormalization", lp_normalization, "axis p"},
        {"LRN", local_response_normalization, "alpha beta bias size"},
        {"RMSNormalization", rms_normalization, "axis epsilon stash_type", FloatInputs::OfAnyTypes},
    };
}

}  // namespace npu::umd::onnx
