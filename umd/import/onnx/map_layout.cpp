// SPDX-License-Identifier: MIT
// Operators that move elements to places known at compile time.
#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {
namespace {

Value reshape(Mapping& m) {
    const Value x = m.in();
    Shape shape = list(m, 1);
    for (std::size_t d = 0; d < shape.size() && !m.flag("allowzero"); ++d) {
        expect(shape[d] != 0 || d < x.rank(), "its input has no dimension {} to copy", d);
        shape[d] = shape[d] == 0 ? x.shape()[d] : shape[d];
    }
    expect(std::ranges::count(shape, -1) == 0 || std::ranges::count(shape, 0) == 0,
           "the shape {} cannot become {}", x.shape(), shape);
    return reshaped(x, with_free_extent(shape, x.count()));
}

Value flatten(Mapping& m) {
    const Shape& shape = m.shape();
    const std::size_t axis = m.integer("axis", 1) == std::ssize(shape) ? shape.size() : m.axis(1);
    return reshaped(m.in(), {element_count(dimensions(shape, 0, axis)),
                             element_count(dimensions(shape, axis, shape.size()))});
}

Value squeeze(Mapping& m) {
    return reshaped(m.in(), squeezed(m.shape(), setting(m, "axes", 1).value_or(Integers())));
}

Value unsqueeze(Mapping& m) {
    const std::optional<Integers> axes = setting(m, "axes", 1);
    expect(axes.has_value(), "its axes are missing");
    return reshaped(m.in(), unsqueezed(m.shape(), *axes));
}

Value transpose(Mapping& m) {
    return transposed(m.in(), m.integers("perm", range(std::ssize(m.shape()) - 1, -1, -1)));
}

Value split_input(Mapping& m) {
    const std::size_t axis = m.axis(0);
    const std::int64_t extent = m.shape()[axis];
    const std::int64_t count = std::ssize(m.op.outputs);
    expect(count > 0, "it has no outputs");
    Integers sizes = setting(m, "split", 1).value_or(Integers());
    if (sizes.empty()) {
        const std::int64_t each = divide_up(extent, count);
        expect(m.opset < 18 ? each * count == extent
                            : m.integer("num_outputs") == count && each * (count - 1) <= extent,
               "an axis of {} cannot be split into its {} outputs", extent, count);
        for (std::int64_t i = 0; i < count; ++i) {
            sizes.push_back(std::min(extent - i * each, each));
        }
    }
    expect(std::ssize(sizes) == count, "it has {} sizes for {} outputs", sizes.size(), count);
    return m.give(split(m.in(), axis, sizes));
}

Value slice(Mapping& m) {
    Value x = m.in();
    const Integers starts = setting(m, "starts", 1).value_or(Integers());
    const Integers ends = setting(m, "ends", 2).value_or(Integers());
    const Integers axes = setting(m, "axes", 3).value_or(sequence(std::ssize(starts)));
    const Integers steps = m.has_input(4) ? list(m, 4) : Integers(starts.size(), 1);
    expect(ends.size() == starts.size() && axes.size() == starts.size() &&
               steps.size() == starts.size(),
           "its starts, ends, axes and steps differ in number");
    expect(std::ranges::count(resolve_axes(axes, x.rank()), true) == std::ssize(axes),
           "it names an axis twice");
    for (std::size_t i = 0; i < starts.size(); ++i) {
        const std::size_t axis = resolve_axis(axes[i], x.rank());
        const std::int64_t extent = x.shape()[axis];
        const std::int64_t step = steps[i];
        expect(step != 0, "it has a step of 0");
        const auto place = [&](std::int64_t index, std::int64_t lowest) {
            return std::min(std::max(index < 0 ? index + extent : index, lowest),
                            step > 0 ? extent : extent - 1);
        };
        const std::int64_t first = place(starts[i], 0);
        // To ONNX Runtime, the greatest integer means "to the end" in either direction.
        const std::int64_t stated = m.has_input(2) ? m.in(2).integers()[i] : 0;
        const bool is_open = stated == INT32_MAX || stated == INT64_MAX;
        const std::int64_t span =
            step > 0 ? place(ends[i], 0) - first : first - (is_open ? -1 : place(ends[i], -1));
        x = sliced(x, axis, first, span > 0 ? divide_up(span, std::abs(step)) : 0, step);
    }
    return x;
}

Value tile(Mapping& m) {
    return apply("tile", {m.in()}, {{"repeats", list(m, 1)}});
}

// The amounts are before and after each axis, and a negative one cuts.
Value cut(Value x, const Integers& amounts) {
    for (std::size_t d = 0; d < x.rank(); ++d) {
        const std::int64_t begin = std::max<std::int64_t>(-amounts[2 * d], 0);
        x = sliced(x, d, begin,
                   x.shape()[d] + std::min<std::int64_t>(amounts[2 * d + 1], 0) - begin);
    }
    return x;
}

Value pad(Mapping& m) {
    const Value x = m.in();
    const Integers pads = setting(m, "pads", 1).value_or(Integers());
    const Integers axes = m.has_input(3) ? list(m, 3) : sequence(std::ssize(x.shape()));
    expect(pads.size() == 2 * axes.size(), "it has {} pads for {} axes", pads.size(), axes.size());
    Integers amounts(2 * x.rank());
    Integers added(2 * x.rank());
    for (std::size_t i = 0; i < pads.size(); ++i) {
        const std::size_t at = 2 * resolve_axis(axes[i % axes.size()], x.rank()) + i / axes.size();
        amounts[at] = pads[i];
        added[at] = std::max<std::int64_t>(pads[i], 0);
    }
    expect(!m.has_input(2) || (m.in(2).count() == 1 && m.in(2).type() == x.type()),
           "its value is not one number of its input's type");
    if (const std::string mode = m.text("mode", "constant"); mode != "constant") {
        refuse_if(mode != "edge" && mode != "reflect" && mode != "wrap", "the mode " + mode);
        return apply("border", {cut(x, amounts)}, {{"padding", added}, {"mode", mode}});
    }
    const Value fill =
        m.has("value") ? cast(m.builder.reals({m.real("value", 0)}), x.type()) : m.optional_in(2);
    // A border of zeros can become part of a convolution.
    const bool zero = fill && fill.is_known() && fill.reals() == std::vector<float>{0} &&
                      !std::signbit(fill.reals()[0]);
    return cut(padded(x, added, zero ? Value() : fill), amounts);
}

// The odd element goes, or comes, at the end.
Value center_crop_pad(Mapping& m) {
    const Integers sizes = list(m, 1);
    const Integers axes = m.integers("axes", sequence(std::ssize(m.shape())));
    expect(sizes.size() == axes.size(), "it has {} sizes for {} axes", sizes.size(), axes.size());
    Value x = m.in();
    for (std::size_t i = 0; i < axes.size(); ++i) {
        const std::size_t axis = resolve_axis(axes[i], x.rank());
        const std::int64_t more = sizes[i] - x.shape()[axis];
        Integers amounts(2 * x.rank());
        amounts[2 * axis] = more / 2;
        amounts[2 * axis + 1] = more - more / 2;
        x = more > 0 ? padded(x, amounts) : cut(x, amounts);
    }
    return x;
}

Map in_blocks(std::string_view kind) {
    return [=](Mapping& m) {
        const std::string mode = m.text("mode", "DCR");
        expect(mode == "DCR" || mode == "CRD", "it has the unknown mode '{}'", mode);
        const Attributes manner{{"block", m.integer("blocksize")},
                                {"channels_first", mode == "CRD"}};
        return transposed(apply(kind, {transposed(m.in(), {0, 2, 3, 1})}, manner), {0, 3, 1, 2});
    };
}

Value expand(Mapping& m) {
    return broadcast(m.in(), broadcast_shapes(m.shape(), list(m, 1)));
}

}  // namespace

Mappers layout_mappers() {
    return {
        {"CenterCropPad", center_crop_pad, "axes"},
        {"Concat", [](Mapping& m) { return joined(m.all_inputs(), m.axis()); }, "axis"},
        {"DepthToSpace", in_blocks("depth_to_space"), "blocksize mode"},
        {"Expand", expand},
        {"Flatten", flatten, "axis"},
        {"Pad", pad, "mode pads value"},
        {"Reshape", reshape, "allowzero"},
        {"Slice", slice, "axes ends starts"},
        {"SpaceToDepth", in_blocks("space_to_depth"), "blocksize mode"},
        {"Split", split_input, "axis num_outputs split"},
        {"Squeeze", squeeze, "axes"},
        {"Tile", tile},
        {"Transpose", passing(transpose), "perm"},
        {"Unsqueeze", unsqueeze, "axes"},
    };
}

}  // namespace npu::umd::onnx
