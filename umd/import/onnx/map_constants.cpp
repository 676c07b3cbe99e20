// SPDX-License-Identifier: MIT
// Operators whose result is known at import, since shapes are static.
#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {
namespace {

Value stored_value(const Mapping& m) {
    return m.tensors.add_stored(m.attribute<SourceTensor>("value"));
}

Value constant(Mapping& m) {
    if (m.has("value_int")) {
        return reshaped(m.builder.integers({m.attribute<std::int64_t>("value_int")}), {});
    }
    if (m.has("value_ints")) {
        return m.builder.integers(m.attribute<Integers>("value_ints"));
    }
    if (m.has("value_float")) {
        return reshaped(m.builder.reals({m.real("value_float", 0)}), {});
    }
    if (m.has("value_floats")) {
        return m.builder.reals(m.attribute<std::vector<float>>("value_floats"));
    }
    return stored_value(m);
}

Value constant_of_shape(Mapping& m) {
    const Value element = m.has("value") ? stored_value(m) : m.builder.reals({0});
    return broadcast(reshaped(element, {}), list(m, 0));
}

Value eye_like(Mapping& m) {
    expect(m.in().rank() == 2, "its input {} is no matrix", m.shape());
    const Value rows = m.builder.integers(sequence(m.shape()[0]));
    const Value ones =
        apply("one_hot", {rows + rows.whole(m.integer("k", 0))}, {{"depth", m.shape()[1]}});
    return cast(ones, m.has("dtype") ? data_type(m.integer("dtype")) : m.in().type());
}

Value shape(Mapping& m) {
    const auto rank = static_cast<std::int64_t>(m.in().rank());
    const auto bound = [&](std::int64_t axis) {
        return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
    };
    const std::int64_t start = bound(m.integer("start", 0));
    const std::int64_t end = std::max(start, bound(m.integer("end", rank)));
    return m.builder.integers(dimensions(m.shape(), start, end));
}

Value range_of_inputs(Mapping& m) {
    for (std::size_t i = 0; i < 3; ++i) {
        expect(m.known(i).count() == 1, "its input {} is not one number", i);
    }
    const DataType type = m.in().type();
    if (!is_float(type)) {
        return m.builder.integers(
            range(m.in(0).integers()[0], m.in(1).integers()[0], m.in(2).integers()[0]), type);
    }
    const double start = m.in(0).reals()[0];
    const double delta = m.in(2).reals()[0];
    const double count = std::ceil((m.in(1).reals()[0] - start) / delta);
    expect(std::isfinite(count), "its step is 0, or a bound is not finite");
    std::vector<float> values;
    for (const auto i : sequence(static_cast<std::int64_t>(std::clamp(count, 0.0, 0x1p40)))) {
        values.push_back(static_cast<float>(start + static_cast<double>(i) * delta));
    }
    return cast(m.builder.reals(values), type);
}

}  // namespace

Mappers constant_mappers() {
    return {
        {"Constant", constant, "value value_float value_floats value_int value_ints"},
        {"ConstantOfShape", constant_of_shape, "value"},
        {"EyeLike", eye_like, "dtype k"},
        {"Range", range_of_inputs, "stash_type"},
        {"Shape", shape, "end start"},
        {"Size", [](Mapping& m) { return reshaped(m.builder.integers({m.in().count()}), {}); }},
    };
}

}  // namespace npu::umd::onnx
