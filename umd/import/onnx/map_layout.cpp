// SPDX-License-Identifier: MIT
// Operators that move elements to places known at compile time.
#include <algorithm>
#include <cmath>
#include <cstdint>

#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {
namespace {

Value reshape(Mapping& m) {
    const Value& x = m.in();
    Shape shape = m.list(1);
    for (std::size_t d = 0; d < shape.size() && !m.flag("allowzero"); ++d) {
        expect(shape[d] != 0 || d < x.rank(), "its input has no dimension {} to copy", d);
        shape[d] = shape[d] == 0 ? x.shape()[d] : shape[d];
    }
    if (const auto free = std::ranges::find(shape, -1); free != shape.end()) {
        *free = 1;
        const std::int64_t rest = element_count(shape);
        *free = rest > 0 && x.count() % rest == 0 ? x.count() / rest : -1;
        expect(*free >= 0, "the shape {} cannot become {}", to_string(x.shape()), to_string(shape));
    }
    return reshaped(x, shape);
}

Value flatten(Mapping& m) {
    const Shape& shape = m.in().shape();
    const std::size_t axis = m.integer("axis", 1) == std::ssize(shape) ? shape.size() : m.axis(1);
    return reshaped(m.in(), {element_count(dimensions(shape, 0, axis)),
                             element_count(dimensions(shape, axis, shape.size()))});
}

Value squeeze(Mapping& m) {
    const Value& x = m.in();
    const Integers axes = m.setting("axes", 1).value_or(Integers());
    const std::vector<bool> named = resolve_axes(axes, x.rank());
    Shape shape;
    for (std::size_t d = 0; d < x.rank(); ++d) {
        expect(!named[d] || x.shape()[d] == 1, "axis {} of {} is not 1", d, to_string(x.shape()));
        if (axes.empty() ? x.shape()[d] != 1 : !named[d]) {
            shape.push_back(x.shape()[d]);
        }
    }
    return reshaped(x, shape);
}

Value unsqueeze(Mapping& m) {
    const Value& x = m.in();
    const std::optional<Integers> axes = m.setting("axes", 1);
    expect(axes.has_value(), "its axes are missing");
    const std::vector<bool> added = resolve_axes(*axes, x.rank() + axes->size());
    expect(std::ranges::count(added, true) == std::ssize(*axes), "it names an axis twice");
    Shape shape;
    auto next = x.shape().begin();
    for (const bool is_new : added) {
        shape.push_back(is_new ? 1 : *next++);
    }
    return reshaped(x, shape);
}

Value transpose(Mapping& m) {
    Integers reversed = sequence(std::ssize(m.in().shape()));
    std::ranges::reverse(reversed);
    return transposed(m.in(), m.integers("perm", reversed));
}

Value split(Mapping& m) {
    const std::size_t axis = m.axis(0);
    const std::int64_t extent = m.in().shape()[axis];
    const std::int64_t count = std::ssize(m.node.outputs);
    expect(count > 0, "it has no outputs");
    Integers sizes = m.setting("split", 1).value_or(Integers());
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
    Values parts;
    std::int64_t begin = 0;
    for (const std::int64_t size : sizes) {
        parts.push_back(sliced(m.in(), axis, begin, size));
        begin += size;
    }
    expect(begin == extent, "the sizes {} do not add up to {}", to_string(sizes), extent);
    m.further_outputs.assign(parts.begin() + 1, parts.end());
    return parts[0];
}

Value slice(Mapping& m) {
    Value x = m.in();
    const Integers starts = m.setting("starts", 1).value_or(Integers());
    const Integers ends = m.setting("ends", 2).value_or(Integers());
    const Integers axes = m.setting("axes", 3).value_or(sequence(std::ssize(starts)));
    const Integers steps = m.has_input(4) ? m.list(4) : Integers(starts.size(), 1);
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
    Value x = m.in();
    const Integers repeats = m.list(1);
    expect(repeats.size() == x.rank(), "it has {} repeats for {} axes", repeats.size(), x.rank());
    for (std::size_t d = 0; d < repeats.size(); ++d) {
        if (repeats[d] == 1) {
            continue;
        }
        Shape shape = x.shape();
        const std::int64_t outer = element_count(dimensions(shape, 0, d));
        const std::int64_t inner = element_count(dimensions(shape, d, shape.size()));
        x = broadcast(reshaped(x, {outer, 1, inner}), {outer, repeats[d], inner});
        shape[d] = element_count({shape[d], repeats[d]});
        x = reshaped(x, shape);
    }
    return x;
}

// Which element stands at a position outside [0, extent).
std::int64_t border_source(const std::string& mode, std::int64_t position, std::int64_t extent) {
    if (mode == "edge") {
        return std::clamp<std::int64_t>(position, 0, extent - 1);
    }
    if (mode == "wrap") {
        return (position % extent + extent) % extent;
    }
    return position < extent ? std::abs(position) : 2 * (extent - 1) - position;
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

Value repeat_borders(Value x, const Integers& amounts, const std::string& mode) {
    refuse_if(mode != "edge" && mode != "reflect" && mode != "wrap", "the mode " + mode);
    for (std::size_t d = 0; d < x.rank(); ++d) {
        const std::int64_t extent = x.shape()[d];
        if (amounts[2 * d] + amounts[2 * d + 1] > 0) {
            expect(extent > 0, "it has no elements to repeat");
            expect(mode != "reflect" || std::max(amounts[2 * d], amounts[2 * d + 1]) < extent,
                   "an axis of {} is too short for its reflection", extent);
            Integers sources = sequence(amounts[2 * d] + extent + amounts[2 * d + 1]);
            for (std::int64_t& source : sources) {
                source = border_source(mode, source - amounts[2 * d], extent);
            }
            x = gathered(x, d, integer_list(x.builder(), sources));
        }
    }
    return x;
}

Value pad(Mapping& m) {
    const Value& x = m.in();
    const Integers pads = m.setting("pads", 1).value_or(Integers());
    const Integers axes = m.has_input(3) ? m.list(3) : sequence(std::ssize(x.shape()));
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
        return repeat_borders(cut(x, amounts), added, mode);
    }
    std::optional<Value> fill = m.optional_in(2);
    if (m.has("value")) {
        fill = cast(real_list(m.builder, {m.real("value", 0)}), x.type());
    }
    // A border of zeros can become part of a convolution.
    const bool zero = fill && fill->is_constant() && fill->reals() == std::vector<float>{0} &&
                      !std::signbit(fill->reals()[0]);
    return cut(padded(x, added, zero ? std::nullopt : fill), amounts);
}

struct Blocks {
    Value picture;  // with its channels last
    std::int64_t size;
    bool channel_first;  // whether a block's elements are neighbours among the channels
};

Blocks blocks_of(const Mapping& m) {
    const std::string mode = m.text("mode", "DCR");
    const std::int64_t size = m.integer("blocksize");
    expect(mode == "DCR" || mode == "CRD", "it has the unknown mode '{}'", mode);
    expect(m.in().rank() == 4 && size > 0 && size <= kMaxWindowField,
           "blocks of {} do not fit the shape {}", size, to_string(m.in().shape()));
    return {transposed(m.in(), {0, 2, 3, 1}), size, mode == "CRD"};
}

Value depth_to_space(Mapping& m) {
    const auto [x, b, channel_first] = blocks_of(m);
    const Shape& s = x.shape();
    const std::int64_t c = s[3] / (b * b);
    const Value spread =
        channel_first ? transposed(reshaped(x, {s[0], s[1], s[2], c, b, b}), {0, 1, 4, 2, 5, 3})
                      : transposed(reshaped(x, {s[0], s[1], s[2], b, b, c}), {0, 1, 3, 2, 4, 5});
    return transposed(reshaped(spread, {s[0], s[1] * b, s[2] * b, c}), {0, 3, 1, 2});
}

Value space_to_depth(Mapping& m) {
    const auto [x, b, channel_first] = blocks_of(m);
    const Shape& s = x.shape();
    const Value stacked =
        transposed(reshaped(x, {s[0], s[1] / b, b, s[2] / b, b, s[3]}),
                   channel_first ? Integers{0, 1, 3, 5, 2, 4} : Integers{0, 1, 3, 2, 4, 5});
    return transposed(reshaped(stacked, {s[0], s[1] / b, s[2] / b, s[3] * b * b}), {0, 3, 1, 2});
}

Value expand(Mapping& m) {
    return broadcast(m.in(), broadcast_shapes(m.in().shape(), m.list(1)));
}

}  // namespace

Mappers layout_mappers() {
    return {
        {"Concat", [](Mapping& m) { return joined(m.all_inputs(), m.axis()); }, "axis"},
        {"DepthToSpace", depth_to_space, "blocksize mode"},
        {"Expand", expand},
        {"Flatten", flatten, "axis"},
        {"Pad", pad, "mode pads value"},
        {"Reshape", reshape, "allowzero"},
        {"Slice", slice, "axes ends starts"},
        {"SpaceToDepth", space_to_depth, "blocksize mode"},
        {"Split", split, "axis num_outputs split"},
        {"Squeeze", squeeze, "axes"},
        {"Tile", tile},
        {"Transpose", transpose, "perm"},
        {"Unsqueeze", unsqueeze, "axes"},
    };
}

}  // namespace npu::umd::onnx
