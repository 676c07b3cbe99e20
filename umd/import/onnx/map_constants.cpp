// SPDX-License-Identifier: MIT
// Operators whose result is known at import, since shapes are static.
#include <algorithm>
#include <cmath>

#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {
namespace {

Value stored_value(const Mapping& m) {
    return {m.builder, m.builder.add_tensor(m.decoder.decode(m.attribute<StoredTensor>("value")))};
}

Value constant(Mapping& m) {
    if (m.has("value_int")) {
        return reshaped(integer_list(m.builder, {m.attribute<std::int64_t>("value_int")}), {});
    }
    if (m.has("value_ints")) {
        return integer_list(m.builder, m.attribute<Integers>("value_ints"));
    }
    if (m.has("value_float")) {
        return reshaped(real_list(m.builder, {m.real("value_float", 0)}), {});
    }
    if (m.has("value_floats")) {
        return real_list(m.builder, m.attribute<std::vector<float>>("value_floats"));
    }
    return stored_value(m);
}

Value constant_of_shape(Mapping& m) {
    const Value element = m.has("value") ? stored_value(m) : real_list(m.builder, {0});
    return broadcast(reshaped(element, {}), m.list(0));
}

Value shape(Mapping& m) {
    const auto rank = static_cast<std::int64_t>(m.in().rank());
    const auto bound = [&](std::int64_t axis) {
        return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
    };
    const std::int64_t start = bound(m.integer("start", 0));
    const std::int64_t end = std::max(start, bound(m.integer("end", rank)));
    return integer_list(m.builder, dimensions(m.in().shape(), start, end));
}

Integers steps_of_range(double span, double delta) {
    const double count = std::ceil(span / delta);
    expect(std::isfinite(count), "its step is 0, or a bound is not finite");
    return sequence(static_cast<std::int64_t>(std::clamp(count, 0.0, 0x1p40)));
}

Integers steps_of_range(__int128_t span, std::int64_t delta) {
    expect(delta != 0, "its step is 0");
    const __int128_t count = (span + delta + (delta > 0 ? -1 : 1)) / delta;
    return sequence(static_cast<std::int64_t>(std::clamp<__int128_t>(count, 0, 1LL << 40)));
}

Value range(Mapping& m) {
    for (std::size_t i = 0; i < 3; ++i) {
        expect(m.known(i).count() == 1, "its input {} is not one number", i);
    }
    const DataType type = m.in().type();
    if (is_float(type)) {
        const double start = m.in(0).reals()[0];
        const double delta = m.in(2).reals()[0];
        std::vector<float> values;
        for (const std::int64_t i : steps_of_range(m.in(1).reals()[0] - start, delta)) {
            values.push_back(static_cast<float>(start + static_cast<double>(i) * delta));
        }
        return cast(real_list(m.builder, values), type);
    }
    const __int128_t start = m.in(0).integers()[0];
    const std::int64_t delta = m.in(2).integers()[0];
    Integers values = steps_of_range(m.in(1).integers()[0] - start, delta);
    for (std::int64_t& value : values) {
        value = static_cast<std::int64_t>(start + __int128_t{value} * delta);
    }
    return cast(integer_list(m.builder, values), type);
}

}  // namespace

Mappers constant_mappers() {
    return {
        {"Constant", constant, "value value_float value_floats value_int value_ints"},
        {"ConstantOfShape", constant_of_shape, "value"},
        {"Range", range, "stash_type"},
        {"Shape", shape, "end start"},
        {"Size",
         [](Mapping& m) { return reshaped(integer_list(m.builder, {m.in().count()}), {}); }},
    };
}

}  // namespace npu::umd::onnx
