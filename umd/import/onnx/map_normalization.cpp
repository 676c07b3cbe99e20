// SPDX-License-Identifier: MIT
// Normalisation layers.
#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {
namespace {

Attributes normalising(const Mapping& m, std::size_t axis) {
    return {{"axis", static_cast<std::int64_t>(axis)},
            {"epsilon", double{m.real("epsilon", 1e-5F)}}};
}

Value inverse_deviation(const Mapping& m, const Value& variance) {
    return apply("rsqrt", {variance + m.real("epsilon", 1e-5F)});
}

Integers axes_from(std::size_t first, std::size_t rank) {
    return dimensions(sequence(static_cast<std::int64_t>(rank)), first, rank);
}

// The second mean takes out the first one's rounding error, which would swamp a flat input.
Value centred_along(const Value& x, const Integers& axes) {
    const Value rough = x - reduced("mean", x, axes);
    return rough - reduced("mean", rough, axes);
}

Value per_channel(const Mapping& m, std::size_t index) {
    expect(m.in().rank() >= 2, "its input has no channels");
    expect_list(m.in(index), m.in().shape()[1], fmt::format("input {}", index));
    return along(widened(m.in(index)), 1, m.in().rank());
}

// As one product and one sum, which the compiler moves into a convolution before them.
Value batch_normalization(Mapping& m) {
    // Before opset 14, having outputs for the statistics is what asks for training.
    refuse_if(m.flag("training_mode") || m.node.outputs.size() > 1, "training");
    refuse_if(m.integer("spatial", 1) == 0, "statistics for each position");
    const Value factor = per_channel(m, 1) * inverse_deviation(m, per_channel(m, 4));
    const Value offset = per_channel(m, 2) - per_channel(m, 3) * factor;
    return cast(widened(m.in()) * factor + offset, m.in().type());
}

Value instance_normalization(Mapping& m) {
    const Value x = widened(m.in());
    expect(x.rank() >= 2, "its input has no channels");
    const Integers axes = axes_from(2, x.rank());
    const Value centred = centred_along(x, axes);
    const Value factor = inverse_deviation(m, reduced("mean", centred * centred, axes));
    return cast(centred * (factor * per_channel(m, 1)) + per_channel(m, 2), m.in().type());
}

Value group_normalization(Mapping& m) {
    const Value x = widened(m.in());
    const std::int64_t groups = m.integer("num_groups");
    refuse_if(m.opset < 21, "the scales for each group of opset 18");
    expect(x.rank() >= 2 && groups > 0 && x.shape()[1] % groups == 0,
           "{} groups do not fit the shape {}", groups, to_string(x.shape()));
    const std::int64_t size = element_count(dimensions(x.shape(), 1, x.rank())) / groups;
    const Value rows = reshaped(x, {x.shape()[0], groups, size});
    const Value normal = reshaped(compute("layer_norm", {rows}, normalising(m, 2)), x.shape());
    return cast(normal * per_channel(m, 1) + per_channel(m, 2), m.in().type());
}

Value layer_normalization(Mapping& m) {
    refuse_if(m.integer("stash_type", 1) != 1, "statistics that are not float32");
    if (m.has_output(1) || m.has_output(2)) {
        const Value x = widened(m.in());
        const Integers axes = axes_from(m.axis(-1), x.rank());
        const Value centred = centred_along(x, axes);
        const Value variance = reduced("mean", centred * centred, axes);
        m.further_outputs = {reduced("mean", x, axes), inverse_deviation(m, variance)};
    }
    Values inputs{m.in(0), m.in(1)};
    if (m.has_input(2)) {
        inputs.push_back(m.in(2));
    }
    return compute("layer_norm", inputs, normalising(m, m.axis(-1)));
}

Value rms_normalization(Mapping& m) {
    return cast(compute("rms_norm", {m.in(0), m.in(1)}, normalising(m, m.axis(-1))),
                m.in(1).type());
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
    expect(x.rank() >= 2 && size > 0, "a size of {} does not fit the shape {}", size,
           to_string(x.shape()));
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
