// SPDX-License-Identifier: MIT
// Pools.
#include "umd/import/onnx/windows.hpp"

namespace npu::umd::onnx {
namespace {

Shape kernel_shape(const Mapping& m) {
    expect(m.has("kernel_shape"), "its attribute 'kernel_shape' is missing");
    return spatial(m, "kernel_shape", spatial_axes(m), 1);
}

Attributes windows(const Mapping& m, const char* manner, AttributeValue value) {
    refuse_if(m.flag("ceil_mode") && padding_mode(m) == "VALID", "both VALID and ceil_mode");
    Attributes attributes = sliding(m, kernel_shape(m));
    attributes.set("window", kernel_shape(m));
    attributes.set("ceil_mode", m.flag("ceil_mode"));
    attributes.set(manner, std::move(value));
    return attributes;
}

Value average_pool(Mapping& m) {
    refuse_if(m.in().type() == DataType::Int32 || m.in().type() == DataType::Int64, "integers");
    // ONNX's test counts the taps of such a window that overhang the padding, and ONNX Runtime
    // does not.
    refuse_if(m.flag("ceil_mode") && m.flag("count_include_pad") &&
                  std::ranges::max(spatial(m, "dilations", spatial_axes(m), 1)) > 1,
              "dilation, ceil_mode and count_include_pad together");
    return apply("average_pool", {m.in()},
                 windows(m, "count_padding", m.flag("count_include_pad")));
}

// The indices of the same pixels, if the first axis varies fastest.
Value in_column_order(Value indices, const Shape& extents) {
    Value result = indices.whole(0);
    for (auto extent = extents.rbegin(); extent != extents.rend(); ++extent) {
        const Value size = indices.whole(std::max<std::int64_t>(*extent, 1));
        result = result * size + apply("floor_mod", {indices, size});
        indices = apply("floor_div", {indices, size});
    }
    return result;
}

Value max_pool(Mapping& m) {
    const Attributes attributes = windows(m, "nan", "ignore");
    const Value values = apply("max_pool", {m.in()}, attributes);
    if (!m.has_output(1)) {
        return values;
    }
    const Shape s = m.shape();
    const Shape extents = dimensions(s, 2, s.size());
    Value indices = apply("max_pool_indices", {m.in()}, attributes);
    indices = m.flag("storage_order") ? in_column_order(indices, extents) : indices;
    const Value planes = reshaped(m.builder.integers(sequence(element_count({s[0], s[1]}))),
                                  concatenated({s[0], s[1]}, Shape(extents.size(), 1)));
    return m.give({values, indices + planes * planes.whole(element_count(extents))});
}

// The p-norm, where `sum` adds what belongs to each result.
template <typename Sum>
Value norm(const Mapping& m, const Sum& sum) {
    const double p = m.opset < 2 ? m.real("p", 2) : static_cast<double>(m.integer("p", 2));
    refuse_if(!(p > 0), "a power that is not positive");
    const Value x = apply("abs", {widened(m.in())});
    if (p == 1 || p == 2) {
        return cast(p == 1 ? sum(x) : apply("sqrt", {sum(x * x)}), m.in().type());
    }
    const Value total = sum(apply("pow", {x, x.scalar(p)}));
    return cast(apply("pow", {total, x.scalar(1 / p)}), m.in().type());
}

Value lp_pool(Mapping& m) {
    const Attributes attributes = windows(m, "divisor", 1);
    return norm(m, [&](const Value& x) { return apply("average_pool", {x}, attributes); });
}

Value global_lp_pool(Mapping& m) {
    const Integers axes = range(2, static_cast<std::int64_t>(spatial_axes(m)) + 2, 1);
    return norm(m, [&](const Value& x) { return reduced("sum", x, axes); });
}

Value max_unpool(Mapping& m) {
    const Shape window = kernel_shape(m);
    expect(m.shape(1) == m.shape(), "indices of {} do not fit values of {}", m.shape(1), m.shape());
    const Integers strides = spatial(m, "strides", window.size(), 1);
    const Integers padding = stated_padding(m, window.size());
    Shape shape = m.shape();
    for (std::size_t d = 0; d < window.size(); ++d) {
        expect(std::min(padding[2 * d], padding[2 * d + 1]) >= 0, "it has negative pads");
        shape[d + 2] =
            (shape[d + 2] - 1) * strides[d] + window[d] - padding[2 * d] - padding[2 * d + 1];
    }
    if (m.has_input(2)) {
        const Shape stated = list(m, 2);
        expect(stated.size() == shape.size() && std::ranges::min(stated) >= 0 &&
                   std::ranges::min(shape) >= 0 && element_count(stated) >= element_count(shape),
               "its output_shape {} does not hold {}", stated, shape);
        shape = stated;
    }
    expect(std::ranges::min(shape) >= 0, "its result would have the shape {}", shape);
    const Shape flat{m.in().count()};
    return reshaped(apply("scatter", {broadcast(m.in().scalar(0), {element_count(shape)}),
                                      reshaped(m.in(1), flat), reshaped(m.in(), flat)}),
                    shape);
}

}  // namespace

Mappers pooling_mappers() {
    return {
        {"AveragePool", average_pool,
         "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides"},
        {"GlobalLpPool", global_lp_pool, "p"},
        {"LpPool", lp_pool, "auto_pad ceil_mode dilations kernel_shape p pads strides"},
        {"MaxPool", max_pool,
         "auto_pad ceil_mode dilations kernel_shape pads storage_order strides"},
        {"MaxUnpool", max_unpool, "kernel_shape pads strides"},
    };
}

}  // namespace npu::umd::onnx
