// SPDX-License-Identifier: MIT
// Operators that write to places which are data, and combine the values that meet in one place.
#include "umd/graph/builder.hpp"
#include "umd/graph/operators/common.hpp"

namespace npu::umd {

namespace {

// The form that each operator here is brought to.
struct Scattering {
    Value rows;     // [rows, width]
    Value places;   // int32 [groups, n], where -1 fails the job. No two groups share a place.
    Value updates;  // [groups, n, width]
};

Value is_inside(const Value& indices, std::int64_t extent) {
    refuse_if(!has_type(indices.tensor(), {DataType::Int32, DataType::Int64}),
              fmt::format("{} indices", name_of(indices.type())));
    refuse_if(extent > INT32_MAX, "so many elements");
    return apply("logical_and", {apply("less_equal", {indices.whole(0), indices}),
                                 apply("less", {indices, indices.whole(extent)})});
}

Value combined(const std::string& reduction, const Value& a, const Value& b) {
    if (a.type() == DataType::Bool) {
        return apply(reduction == "add" || reduction == "max" ? "logical_or" : "logical_and",
                     {a, b});
    }
    if (reduction == "add" || reduction == "mul") {
        return apply(reduction, {a, b});
    }
    return apply(reduction == "max" ? "maximum" : "minimum", {a, b},
                 is_float(a.type()) ? Attributes{{"nan", "propagate"}} : Attributes());
}

// The DMA engine adds one update after another. So that a long float sum does not drift, runs of
// updates go to tables of their own, as far as those take no more than a few times their room.
Value sums_of(const Scattering& s) {
    constexpr std::int64_t kRun = 1024;
    const Shape shape = s.rows.shape();
    const std::int64_t n = s.places.shape()[1];
    const std::int64_t room =
        std::clamp<std::int64_t>(4 * s.updates.count(), 1 << 20, 1 << 26) / s.rows.count();
    const std::int64_t tables =
        is_float(s.rows.type()) ? std::clamp<std::int64_t>(room, 1, divide_up(n, kRun)) : 1;
    Value places = s.places;
    if (tables > 1) {
        const std::int64_t run = divide_up(n, tables);
        const Value firsts =
            s.rows.builder().integers(sequence(tables), DataType::Int32) * places.whole(shape[0]);
        const Value each = reshaped(broadcast(along(firsts, 0, 2), {tables, run}), {tables * run});
        places = select(apply("less", {places, places.whole(0)}), places,
                        places + sliced(each, 0, 0, n));
    }
    const Value sums =
        apply("scatter_nd", {s.updates, reshaped(places, concatenated(places.shape(), {1}))},
              {{"shape", Shape{tables * shape[0], shape[1]}}});
    return tables == 1
               ? sums
               : reshaped(reduced("sum", reshaped(sums, concatenated({tables}, shape)), {0}),
                          shape);
}

// Sorts the updates by their places, and combines each with those before it that share its place.
// The last of them, which is the one that a plain scatter keeps, then stands for all.
Scattering with_totals(Scattering s, const std::string& reduction) {
    const std::int64_t n = s.places.shape()[1];
    const Values sorted = s.rows.builder().add("top_k", {s.places}, {{"k", n}, {"smallest", 1}});
    s.places = sorted[0];
    s.updates = apply("gather", {s.updates, sorted[1]}, {{"axis", 1}, {"batch_dims", 1}});
    const Value places = reshaped(s.places, concatenated(s.places.shape(), {1}));
    for (std::int64_t distance = 1; distance < n; distance *= 2) {
        const auto earlier = [&](const Value& x) { return sliced(x, 1, 0, n - distance); };
        const auto later = [&](const Value& x) { return sliced(x, 1, distance, n - distance); };
        const Value own = later(s.updates);
        const Value both = combined(reduction, earlier(s.updates), own);
        const Value meets = apply("equal", {earlier(places), later(places)});
        s.updates = joined({sliced(s.updates, 1, 0, distance), select(meets, both, own)}, 1);
    }
    return s;
}

// The result has the shape of the rows.
Value scattered(Scattering s, const std::string& reduction) {
    const DataType type = s.rows.type();
    refuse_if(s.updates.type() != type, "a table and updates of different types");
    if (s.updates.count() == 0) {
        return s.rows;
    }
    expect(s.rows.count() > 0, "its table is empty, so no index is in range");
    if (reduction == "none") {
        return apply("scatter", {s.rows, s.places, s.updates});
    }
    refuse_if(s.rows.quantization().present() || s.updates.quantization().present(),
              "a reduction of quantized tensors");
    s.updates = is_float(type) ? widened(s.updates) : s.updates;
    if (reduction == "add" && type != DataType::Bool) {
        return s.rows + sums_of(s);
    }
    s = with_totals(s, reduction);
    const Value values = combined(reduction, gathered(s.rows, 0, s.places), s.updates);
    return apply("scatter", {s.rows, s.places, values});
}

// For indices into the table's first `axes` axes together, which are bad unless `is_valid`.
Value scattered_rows(const Call& c, const Value& table, std::size_t axes, const Value& indices,
                     const Value& is_valid, const Value& updates) {
    const Shape& shape = table.shape();
    const std::int64_t rows = element_count(dimensions(shape, 0, axes));
    const std::int64_t width = element_count(dimensions(shape, axes, shape.size()));
    refuse_if(rows > INT32_MAX, "so many elements");
    const Value places = select(is_valid, indices, indices.whole(-1));
    return reshaped(
        scattered({reshaped(table, {rows, width}), reshaped(places, {1, places.count()}),
                   reshaped(updates, {1, places.count(), width})},
                  c.attributes().text("reduction")),
        shape);
}

void expect_shape(const Value& updates, const Shape& shape) {
    expect(updates.shape() == shape, "the updates have the shape {} in place of {}",
           to_string(updates.shape()), to_string(shape));
}

// Whether they are one list along the axis, which a model has repeated along all the others.
bool is_repeated(const Value& indices, std::size_t axis) {
    const Node* wrap = indices.source("wrap_indices");
    if (wrap != nullptr) {
        const Call call{indices.builder(), *wrap};
        return call.in(1).rank() == 0 && is_repeated(call.in(), axis);
    }
    const Node* spread = indices.source("broadcast");
    if (spread == nullptr) {
        return false;
    }
    const Value list = Call{indices.builder(), *spread}.in();
    const std::size_t from_end = indices.rank() - axis;
    return list.rank() >= from_end && list.count() == list.shape()[list.rank() - from_end];
}

Values scatter_elements(const Call& c, const Encoding&) {
    const Shape shape = c.in(0).shape();
    const Value indices = c.in(1);
    Value updates = c.in(2);
    const std::size_t axis = c.attributes().integer("axis");
    expect(indices.rank() == shape.size() && updates.rank() == shape.size(),
           "its inputs differ in rank");
    refuse_if(c.in(0).count() > INT32_MAX, "so many elements");
    // Graph networks and mixtures of experts move whole rows in this way.
    Shape whole_slices = shape;
    whole_slices[axis] = indices.shape()[axis];
    if (indices.count() > 0 && indices.shape() == whole_slices && updates.shape() == whole_slices &&
        is_repeated(indices, axis)) {
        Value list = indices;
        for (std::size_t d = 0; d < shape.size(); ++d) {
            list = d == axis ? list : sliced(list, d, 0, 1);
        }
        return {apply("scatter_slices", {c.in(0), reshaped(list, {list.count()}), updates},
                      c.attributes())};
    }

    const Value is_valid = is_inside(indices, shape[axis]);
    const Strides strides = dense_strides(shape);
    Value places = cast(indices, DataType::Int32) * static_cast<double>(strides[axis]);
    for (std::size_t d = 0; d < shape.size(); ++d) {
        const std::int64_t extent = indices.shape()[d];
        expect(extent <= updates.shape()[d] && (d == axis || extent <= shape[d]),
               "the indices {} reach beyond the table {} or the updates {}",
               to_string(indices.shape()), to_string(shape), to_string(c.in(2).shape()));
        updates = sliced(updates, d, 0, extent);
        if (d != axis && extent > 1) {
            const Value steps = c.builder.integers(sequence(extent), DataType::Int32);
            places = places + along(steps * static_cast<double>(strides[d]), d, shape.size());
        }
    }
    places = select(is_valid, places, places.whole(-1));

    // Only updates along the axis can meet, so each line of them is a group.
    const auto last = static_cast<std::int64_t>(axis);
    const std::int64_t n = indices.shape()[axis];
    const std::int64_t groups = n == 0 ? 0 : indices.count() / n;
    return {reshaped(scattered({reshaped(c.in(0), {c.in(0).count(), 1}),
                                reshaped(swapped(places, last), {groups, n}),
                                reshaped(swapped(updates, last), {groups, n, 1})},
                               c.attributes().text("reduction")),
                     shape)};
}

Values scatter_slices(const Call& c, const Encoding&) {
    const Shape shape = c.in(0).shape();
    const Value indices = c.in(1);
    const std::int64_t axis = c.attributes().integer("axis");
    const Shape before = dimensions(shape, 0, axis);
    const Shape after = dimensions(shape, axis + 1, shape.size());
    expect_shape(c.in(2), concatenated(concatenated(before, indices.shape()), after));
    const auto axis_first = [&](const Value& x, std::int64_t extent) {
        return swapped(reshaped(x, {element_count(before), extent, element_count(after)}), 0, 1);
    };
    const Value is_valid = is_inside(indices, shape[axis]);
    const Value result =
        scattered_rows(c, axis_first(c.in(0), shape[axis]), 1, cast(indices, DataType::Int32),
                       is_valid, axis_first(c.in(2), indices.count()));
    return {reshaped(swapped(result, 0, 1), shape)};
}

Values scatter_tuples(const Call& c, const Encoding&) {
    const Shape shape = c.in(0).shape();
    const Value tuples = c.in(1);
    expect(tuples.rank() > 0 && tuples.shape().back() > 0 &&
               tuples.shape().back() <= std::ssize(shape),
           "indices of shape {} cannot address the shape {}", to_string(tuples.shape()),
           to_string(shape));
    const std::size_t last = tuples.rank() - 1;
    const std::size_t axes = tuples.shape()[last];
    expect_shape(c.in(2), concatenated(dimensions(tuples.shape(), 0, last),
                                       dimensions(shape, axes, shape.size())));
    Value flat;
    Value is_valid;
    for (std::size_t d = 0; d < axes; ++d) {
        const Value part = sliced(tuples, last, static_cast<std::int64_t>(d), 1);
        const Value fits = is_inside(part, shape[d]);
        const Value index = cast(part, DataType::Int32);
        is_valid = d == 0 ? fits : apply("logical_and", {is_valid, fits});
        flat = d == 0 ? index : flat * flat.whole(shape[d]) + index;
    }
    return {scattered_rows(c, c.in(0), axes, flat, is_valid, c.in(2))};
}

}  // namespace

Operators composite_scattering() {
    const AttributeSpec reduction = choice("reduction", {"none", "add", "mul", "min", "max"});
    return {
        composite("scatter_elements",
                  "Of (table, indices of the same rank, updates): the table, with each update put "
                  "where `gather_elements` would pick. A `reduction` combines all the values that "
                  "meet in a place, and a NaN among them gives NaN. Without one, the last wins.",
                  {3, 3}, {{"axis", Axis, 0}, reduction}, scatter_elements),
        composite("scatter_slices", "As `scatter_elements`, for the slices that `gather` picks.",
                  {3, 3}, {{"axis", Axis, 0}, reduction}, scatter_slices),
        composite("scatter_tuples", "As `scatter_elements`, for the slices that `gather_nd` picks.",
                  {3, 3}, {reduction}, scatter_tuples),
    };
}

}  // namespace npu::umd
