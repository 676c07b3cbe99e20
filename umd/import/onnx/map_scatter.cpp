// SPDX-License-Identifier: MIT
// Operators that write to places which are data.
#include "umd/import/onnx/indices.hpp"

namespace npu::umd::onnx {
namespace {

// A mean takes in the table's own element, and for integers it is rounded down.
Value scattered(const Mapping& m, std::string_view kind, const Value& indices,
                Attributes attributes) {
    const std::string reduction = m.text("reduction", "none");
    refuse_if(!is_among(reduction, "none add mul min max mean"), "the reduction " + reduction);
    attributes.set("reduction", reduction == "mean" ? "add" : reduction);
    if (reduction != "mean") {
        return apply(kind, {m.in(), indices, m.in(2)}, attributes);
    }
    const DataType type = m.in().type();
    expect(type != DataType::Bool && m.in(2).type() == type, "it has no mean of {} and {}",
           name_of(type), name_of(m.in(2).type()));
    const auto total = [&](const Value& table, const Value& updates, DataType as) {
        return apply(kind, {cast(table, as), indices, cast(updates, as)}, attributes);
    };
    const Value one = reshaped(m.builder.integers({1}), {});
    const Value count =
        total(broadcast(one, m.shape()), broadcast(one, m.shape(2)), DataType::Int64);
    if (is_float(type)) {
        return cast(total(m.in(), m.in(2), DataType::Float32) / cast(count, DataType::Float32),
                    type);
    }
    if (type != DataType::Int64) {
        return cast(apply("floor_div", {total(m.in(), m.in(2), DataType::Int64), count}), type);
    }
    // The sum may not fit, so the upper and the lower halves are added up apart.
    const Value unit = one.whole(std::int64_t{1} << 32);
    const auto halves = [&](std::string_view half) {
        return total(apply(half, {m.in(), unit}), apply(half, {m.in(2), unit}), type);
    };
    const Value high = halves("floor_div");
    const Value low = apply("floor_mod", {high, count}) * unit + halves("floor_mod");
    return apply("floor_div", {high, count}) * unit + low / count;
}

Value scatter_elements(Mapping& m) {
    expect(m.shape(1) == m.shape(2), "its indices have the shape {}, and its updates {}",
           m.shape(1), m.shape(2));
    return scattered(m, "scatter_elements", indices_along_axis(m),
                     {{"axis", m.integer("axis", 0)}});
}

Value scatter_nd(Mapping& m) {
    const Value tuples = index_tuples(m);
    refuse_if(tuples.shape().back() == 0, "empty tuples of indices");
    return scattered(m, "scatter_tuples", tuples, {});
}

}  // namespace

Mappers scatter_mappers() {
    return {
        {"Scatter", scatter_elements, "axis"},
        {"ScatterElements", scatter_elements, "axis reduction"},
        {"ScatterND", scatter_nd, "reduction"},
    };
}

}  // namespace npu::umd::onnx
