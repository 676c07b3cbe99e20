// SPDX-License-Identifier: MIT
// Operators that rearrange or scan an array.
#include "umd/graph/builder.hpp"
#include "umd/graph/operators/common.hpp"

namespace npu::umd {

namespace {

Values tile(const Call& c, const Encoding&) {
    Value x = c.in();
    const Integers repeats = c.attributes().integers("repeats");
    for (std::size_t d = 0; d < repeats.size(); ++d) {
        if (repeats[d] != 1) {
            Shape shape = x.shape();
            const std::int64_t outer = element_count(dimensions(shape, 0, d));
            const std::int64_t inner = element_count(dimensions(shape, d, shape.size()));
            shape[d] = element_count({shape[d], repeats[d]});
            x = reshaped(broadcast(reshaped(x, {outer, 1, inner}), {outer, repeats[d], inner}),
                         shape);
        }
    }
    return {x};
}

// The `count` elements that go before, or after, those of an axis.
Value margin(const Value& x, std::size_t axis, std::int64_t count, bool before,
             const std::string& mode) {
    const std::int64_t extent = x.shape()[axis];
    expect(extent > 0, "it has no elements to repeat");
    if (mode == "edge") {
        Shape shape = x.shape();
        shape[axis] = count;
        return broadcast(sliced(x, axis, before ? 0 : extent - 1, 1), shape);
    }
    if (mode == "wrap") {
        Integers repeats(x.rank(), 1);
        repeats[axis] = divide_up(count, extent);
        const Value many = apply("tile", {x}, {{"repeats", repeats}});
        return sliced(many, axis, before ? many.shape()[axis] - count : 0, count);
    }
    const std::int64_t skipped = mode == "reflect" ? 1 : 0;
    expect(count + skipped <= extent, "an axis of {} is too short for its reflection", extent);
    return sliced(x, axis, before ? count - 1 + skipped : extent - 1 - skipped, count, -1);
}

Values border(const Call& c, const Encoding&) {
    Value x = c.in();
    const Integers padding = c.attributes().integers("padding");
    const std::string& mode = c.attributes().text("mode");
    for (std::size_t d = 0; d < x.rank(); ++d) {
        Values parts{x};
        if (padding[2 * d] > 0) {
            parts.insert(parts.begin(), margin(x, d, padding[2 * d], true, mode));
        }
        if (padding[2 * d + 1] > 0) {
            parts.push_back(margin(x, d, padding[2 * d + 1], false, mode));
        }
        x = joined(parts, d);
    }
    return {x};
}

// With its axis last, this is a gather in which all the other axes are batches.
Values gather_elements(const Call& c, const Encoding&) {
    Value table = c.in(0);
    const Value indices = c.in(1);
    const std::int64_t axis = c.attributes().integer("axis");
    const std::int64_t last = std::ssize(table.shape()) - 1;
    expect(indices.rank() == table.rank(), "its inputs differ in rank");
    for (std::int64_t d = 0; d <= last; ++d) {
        table = d == axis ? table : sliced(table, d, 0, indices.shape()[d]);
    }
    return {swapped(apply("gather", {swapped(table, axis), swapped(indices, axis)},
                          {{"axis", last}, {"batch_dims", last}}),
                    axis)};
}

Values wrap_indices(const Call& c, const Encoding&) {
    const Value indices = c.in(0);
    refuse_if(indices.type() != DataType::Int32 && indices.type() != DataType::Int64,
              fmt::format("{} indices", name_of(indices.type())));
    if (indices.is_known() &&
        std::ranges::none_of(indices.integers(), [](auto i) { return i < 0; })) {
        return {indices};
    }
    return {select(apply("less", {indices, indices.whole(0)}),
                   indices + cast(c.in(1), indices.type()), indices)};
}

Values triangle(const Call& c, const Encoding&) {
    const Value x = c.in();
    expect(x.rank() >= 2, "its input is not a matrix");
    const Value rows = along(c.builder.integers(sequence(x.shape()[x.rank() - 2])), 0, 2);
    const Value columns = c.builder.integers(sequence(x.shape().back()));
    // The offset is kept within the matrix, so that the sum cannot wrap.
    const Value offset = c.in(1) ? reshaped(c.in(1), {}) : rows.whole(0);
    const Value diagonal = rows + apply("minimum", {offset, rows.whole(columns.count())});
    const Value kept = c.attributes().flag("upper") ? apply("less_equal", {diagonal, columns})
                                                    : apply("less_equal", {columns, diagonal});
    return {select(kept, x, x.scalar(0))};
}

// Each round adds the sums so far from twice as far back.
Values cumulative_sum(const Call& c, const Encoding& result) {
    const std::size_t axis = c.attributes().integer("axis");
    const std::int64_t extent = c.in().shape()[axis];
    const auto delayed = [&](const Value& x, std::int64_t distance) {
        Integers amounts(2 * x.rank());
        amounts[2 * axis] = distance;
        return padded(sliced(x, axis, 0, extent - distance), amounts);
    };
    const bool reverse = c.attributes().flag("reverse");
    Value x = is_float(c.in().type()) ? widened(c.in()) : c.in();
    x = reverse ? reversed(x, axis) : x;
    x = c.attributes().flag("exclusive") && extent > 0 ? delayed(x, 1) : x;
    for (std::int64_t distance = 1; distance < extent; distance *= 2) {
        x = x + delayed(x, distance);
    }
    return {cast(reverse ? reversed(x, axis) : x, result.type)};
}

}  // namespace

Operators composite_arrays() {
    return {
        composite("border",
                  "x with a border before and after each axis, made of its own elements. `reflect` "
                  "does not repeat the outermost one, and `symmetric` does.",
                  {1, 1},
                  {{"padding", PerAxis, 0, 0, kMaxTensorBytes, 2},
                   choice("mode", {"edge", "reflect", "symmetric", "wrap"})},
                  border),
        composite("cumulative_sum", "The sums so far along an axis.", {1, 1},
                  {{"axis", Axis}, flag("exclusive"), flag("reverse")}, cumulative_sum),
        composite("gather_elements",
                  "Of (table, indices of the same rank): for each index, the element that it picks "
                  "along the axis.",
                  {2, 2}, {{"axis", Axis, 0}}, gather_elements),
        composite("tile", "x repeated along each axis.", {1, 1},
                  {{"repeats", PerAxis, {}, 0, kMaxTensorBytes, 1}}, tile),
        composite("triangle",
                  "Of (matrices, int64 offset?): those, with zeros above the diagonal at that "
                  "offset, or with `upper` below it.",
                  {1, 2}, {flag("upper")}, triangle),
        composite("wrap_indices",
                  "Of (indices, extents): the indices, of which negative ones count from the end.",
                  {2, 2}, {}, wrap_indices),
    };
}

}  // namespace npu::umd
