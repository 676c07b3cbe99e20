// SPDX-License-Identifier: MIT
// Operators that rearrange or scan an array.
#include "umd/graph/builder.hpp"
#include "umd/graph/control.hpp"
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

// x moved on along an axis, with `fill` in the places that this frees.
Value delayed(const Value& x, std::size_t axis, std::int64_t distance, const Value& fill) {
    Integers amounts(2 * x.rank());
    amounts[2 * axis] = distance;
    return padded(sliced(x, axis, 0, x.shape()[axis] - distance), amounts, fill);
}

// Each round takes in the results so far from twice as far back. `nothing` changes no result.
template <typename Combine>
Value by_doubling(Value x, std::size_t axis, const Value& nothing, Combine combine) {
    for (std::int64_t distance = 1; distance < x.shape()[axis]; distance *= 2) {
        x = combine(x, delayed(x, axis, distance, nothing));
    }
    return x;
}

Value running_sums(const Value& x, std::size_t axis, const Value& zero) {
    return by_doubling(x, axis, zero, std::plus());
}

// Floats need their own order: in any other, 0 times two large factors could be NaN.
Value running_products(const Value& x, std::size_t axis, const Value& one) {
    if (!is_float(x.type())) {
        return by_doubling(x, axis, one, std::multiplies());
    }
    const auto to_end = [&](const Value& y) { return swapped(y, static_cast<std::int64_t>(axis)); };
    const Value last = to_end(x);
    const Value rows = reshaped(last, {x.count() / x.shape()[axis], x.shape()[axis]});
    return to_end(reshaped(apply("builtin.running_product", {rows}), last.shape()));
}

Value running_logarithms(const Value& x, std::size_t axis, const Value& least) {
    return by_doubling(widened(x), axis, least, [](const Value& a, const Value& b) {
        // Two equal infinities have no difference.
        const Value gap = select(apply("equal", {a, b}), a.scalar(0), apply("abs", {a - b}));
        return apply("maximum", {a, b}) + apply("log1p", {apply("exp", {apply("neg", {gap})})});
    });
}

// `neutral` is the result for no elements.
Values cumulative(const Call& c, const Encoding& result, double neutral,
                  Value (*running)(const Value&, std::size_t, const Value&)) {
    const std::size_t axis = c.attributes().integer("axis");
    const bool reverse = c.attributes().flag("reverse");
    Value x = is_float(c.in().type()) || std::isinf(neutral) ? widened(c.in()) : c.in();
    if (x.count() > 0) {
        const Value nothing = neutral == 0 ? Value() : x.scalar(neutral);
        x = reverse ? reversed(x, axis) : x;
        x = running(c.attributes().flag("exclusive") ? delayed(x, axis, 1, nothing) : x, axis,
                    nothing);
        x = reverse ? reversed(x, axis) : x;
    }
    return {cast(x, result.type)};
}

Values cumulative_sum(const Call& c, const Encoding& result) {
    return cumulative(c, result, 0, running_sums);
}

Values cumulative_product(const Call& c, const Encoding& result) {
    return cumulative(c, result, 1, running_products);
}

Values cumulative_log_sum_exp(const Call& c, const Encoding& result) {
    return cumulative(c, result, -HUGE_VAL, running_logarithms);
}

Values one_hot(const Call& c, const Encoding&) {
    refuse_if(!is_plain_integer(c.in().tensor()),
              fmt::format("{} indices", name_of(c.in().type())));
    const Value indices = size_of(c.in().type()) < 4 ? cast(c.in(), DataType::Int32) : c.in();
    Shape shape = indices.shape();
    const std::size_t axis = resolve_axis(c.attributes().integer("axis"), shape.size() + 1);
    shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(axis), 1);
    const Value classes =
        c.builder.integers(sequence(c.attributes().integer("depth")), indices.type());
    return {apply("equal", {reshaped(indices, shape), along(classes, axis, shape.size())})};
}

// Gaussian elimination, with the greatest pivot that each column has left. A pass spoils the rows
// and the columns that are done, which no later one reads.
Values determinant(const Call& c, const Encoding& result) {
    const Value x = widened(c.in());
    const std::int64_t n = x.rank() < 2 ? -1 : x.shape().back();
    expect(n >= 0 && x.shape()[x.rank() - 2] == n, "its input {} is no square matrix",
           to_string(x.shape()));
    const Shape shape = dimensions(x.shape(), 0, x.rank() - 2);
    const std::int64_t count = element_count(shape);
    if (x.count() == 0) {
        return {cast(broadcast(x.scalar(1), shape), result.type)};
    }
    const Value rows = along(c.builder.integers(sequence(n)), 1, 3);
    const auto eliminate = [&](const Value& index, const Values& carried) {
        const Value k = reshaped(index, {1});
        const Value sizes = apply("abs", {gathered(carried[0], 2, k)});
        const Value best = apply("arg_max", {select(apply("less", {rows, k}), x.scalar(-1), sizes)},
                                 {{"axis", 1}, {"nan", "propagate"}});
        const Value top = apply("gather", {carried[0], best}, {{"axis", 1}, {"batch_dims", 1}});
        const Value place = reshaped(best, {count, 1, 1});
        const Value rest =
            select(apply("equal", {rows, place}), gathered(carried[0], 1, k), carried[0]);
        const Value pivot = gathered(top, 2, k);
        const Value divisor = select(apply("equal", {pivot, x.scalar(0)}), x.scalar(1), pivot);
        const Value factor = select(apply("equal", {place, k}), pivot, apply("neg", {pivot}));
        return Pass{{rest - gathered(rest, 2, k) / divisor * top, carried[1] * factor}};
    };
    const Values last =
        repeat(c.builder, n, {reshaped(x, {count, n, n}), broadcast(x.scalar(1), {count, 1, 1})},
               eliminate);
    return {cast(reshaped(last[1], shape), result.type)};
}

}  // namespace

Operators composite_arrays() {
    const Specs scanning{{"axis", Axis}, flag("exclusive"), flag("reverse")};
    return {
        composite("border",
                  "x with a border before and after each axis, made of its own elements. `reflect` "
                  "does not repeat the outermost one, and `symmetric` does.",
                  {1, 1},
                  {{"padding", PerAxis, 0, 0, kMaxTensorBytes, 2},
                   choice("mode", {"edge", "reflect", "symmetric", "wrap"})},
                  border),
        composite("cumulative_log_sum_exp",
                  "The logarithms of the sums so far of exp(x), along an axis.", {1, 1}, scanning,
                  cumulative_log_sum_exp),
        composite("cumulative_product", "The products so far along an axis.", {1, 1}, scanning,
                  cumulative_product),
        composite("cumulative_sum", "The sums so far along an axis.", {1, 1}, scanning,
                  cumulative_sum),
        composite("determinant", "The determinants of matrices [..., n, n].", {1, 1}, {},
                  determinant),
        composite("gather_elements",
                  "Of (table, indices of the same rank): for each index, the element that it picks "
                  "along the axis.",
                  {2, 2}, {{"axis", Axis, 0}}, gather_elements),
        composite("one_hot",
                  "Whether each index equals 0, 1, and so on below `depth`, along a new axis, by "
                  "default the last.",
                  {1, 1}, {{"axis", Integer, -1}, {"depth", Integer, {}, 0}}, one_hot),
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
