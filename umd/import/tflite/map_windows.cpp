// SPDX-License-Identifier: MIT
// StableHLO's operators on windows of a tensor, which the converter leaves in a file where TFLite
// has no operator of its own: for scattering, and for pools that are dilated or have three axes.
#include "umd/import/tflite/mapping.hpp"

namespace npu::umd::tflite {
namespace {

// What a body does with an old and a new element.
struct Combiner {
    const char* reduction;  // of a scatter
    const char* pair;
    const char* along_axes;
};

Combiner combiner_of(const Mapping& m, std::string_view name) {
    static const std::map<std::string_view, Combiner> known{
        {"ADD", {"add", "add", "sum"}},
        {"MUL", {"mul", "mul", "product"}},
        {"MULTIPLY", {"mul", "mul", "product"}},
        {"MAXIMUM", {"max", "maximum", "reduce_max"}},
        {"MINIMUM", {"min", "minimum", "reduce_min"}},
        {"LOGICAL_OR", {"max", "logical_or", "reduce_max"}},
        {"LOGICAL_AND", {"min", "logical_and", "reduce_min"}}};
    const Body& body = m.tensors.source.bodies[m.body(name).number];
    expect(body.inputs.size() == 2 && body.outputs.size() == 1,
           "its body combines no two elements");
    if (body.operators.empty() && body.outputs[0] == body.inputs[1]) {
        return {"none", nullptr, nullptr};
    }
    refuse_if(body.operators.size() != 1, "a body of several operators");
    const SourceOperator& op = body.operators[0];
    constexpr std::string_view kPrefix = "STABLEHLO_";
    const auto found =
        known.find(op.kind.substr(op.kind.starts_with(kPrefix) ? kPrefix.size() : 0));
    refuse_if(found == known.end() || op.outputs != body.outputs ||
                  !std::ranges::is_permutation(op.inputs, body.inputs) ||
                  option({op, m.tensors}, "fused_activation_function") != 0,
              "a body other than a sum, a product or an extreme");
    return found->second;
}

Value plain_input(const Mapping& m) {
    refuse_if(m.in().quantization().present(), "a quantized input");
    return m.in();
}

// An option with `each` numbers for each axis, which a file may leave out.
Integers per_axis(const Mapping& m, std::string_view name, std::int64_t fallback,
                  std::size_t each = 1) {
    Integers list = m.integers(name, Integers());
    const std::size_t size = each * m.in().rank();
    expect(list.empty() || list.size() >= size, "its option {} is too short", name);
    list.resize(size, fallback);
    return list;
}

// With `fill` before, between and after the elements of an axis. A negative amount cuts some off.
Value spread(Value x, const Value& fill, std::size_t axis, std::int64_t before,
             std::int64_t between, std::int64_t after) {
    expect(between >= 0, "its padding between elements is negative");
    const Shape shape = x.shape();
    const std::int64_t n = shape[axis];
    const std::int64_t outer = element_count(dimensions(shape, 0, axis));
    const std::int64_t inner = element_count(dimensions(shape, axis + 1, shape.size()));
    const std::int64_t spanned = n > 0 ? n + (n - 1) * between : 0;
    const std::int64_t extent = before + spanned + after;
    expect(extent >= 0, "its padding cuts off more than there is");

    x = padded(reshaped(x, {outer, n, 1, inner}), {0, 0, 0, 0, 0, between, 0, 0}, fill);
    x = sliced(reshaped(x, {outer, n * (between + 1), inner}), 1, 0, spanned);
    x = padded(x, {0, 0, std::max<std::int64_t>(before, 0), std::max<std::int64_t>(after, 0), 0, 0},
               fill);
    Shape result = shape;
    result[axis] = extent;
    return reshaped(sliced(x, 1, extent > 0 ? std::max<std::int64_t>(-before, 0) : 0, extent),
                    result);
}

Value map_pad(Mapping& m) {
    const Integers before = per_axis(m, "edge_padding_low", 0);
    const Integers between = per_axis(m, "interior_padding", 0);
    const Integers after = per_axis(m, "edge_padding_high", 0);
    Value x = m.in();
    for (std::size_t d = 0; d < x.rank(); ++d) {
        x = spread(x, m.in(1), d, before[d], between[d], after[d]);
    }
    return finish_as(m, x);
}

// A window is a box, so it can be reduced one axis at a time.
Value map_reduce_window(Mapping& m) {
    const Combiner combiner = combiner_of(m, "body_subgraph_index");
    refuse_if(combiner.pair == nullptr || m.op.inputs.size() != 2,
              "a body other than a sum, a product or an extreme");
    const Integers sizes = per_axis(m, "window_dimensions", 1);
    const Integers strides = per_axis(m, "window_strides", 1);
    const Integers spacings = per_axis(m, "base_dilations", 1);
    const Integers dilations = per_axis(m, "window_dilations", 1);
    const Integers padding = per_axis(m, "padding", 0, 2);
    const Value initial = reshaped(m.in(1), {});
    Value x = plain_input(m);
    for (std::size_t d = 0; d < x.rank(); ++d) {
        x = spread(x, initial, d, padding[2 * d], spacings[d] - 1, padding[2 * d + 1]);
    }
    for (std::size_t d = 0; d < x.rank(); ++d) {
        expect(std::min({sizes[d], strides[d], dilations[d]}) > 0, "its window is not positive");
        const std::int64_t room = x.shape()[d] - WindowAxis{sizes[d], 1, dilations[d]}.span();
        Shape shape = x.shape();
        shape[d] = room >= 0 ? room / strides[d] + 1 : 0;
        if (sizes[d] == 1 || shape[d] == 0) {
            x = sliced(x, d, 0, shape[d], strides[d]);
            continue;
        }
        Integers taps = sequence(sizes[d] * shape[d]);
        for (std::int64_t& tap : taps) {
            tap = tap / shape[d] * dilations[d] + tap % shape[d] * strides[d];
        }
        const Value windows =
            gathered(x, d, reshaped(m.builder.integers(taps), {sizes[d], shape[d]}));
        x = reshaped(reduced(combiner.along_axes, windows, {static_cast<std::int64_t>(d)}), shape);
    }
    return finish_as(m, apply(combiner.pair, {initial, x}));
}

// Where a gather reads its result from, or a scatter writes its updates to.
class Windows {
public:
    // `offsets` are the axes of those elements that run within a window, and `dropped` the axes of
    // the table that have none.
    Windows(const Mapping& m, Integers offsets, const Integers& dropped, Integers start_axes)
        : table_(m.shape()),
          offsets_(std::move(offsets)),
          is_dropped_(resolve_axes(dropped, table_.size())),
          start_axes_(std::move(start_axes)) {
        refuse_if(m.in().count() >= INT32_MAX, "so many elements");
        refuse_if(is_float(m.in(1).type()), "indices that are no integers");
        starts_ = cast(m.in(1), DataType::Int64);
        const std::int64_t axis = option(m, "index_vector_dim");
        if (axis == static_cast<std::int64_t>(starts_.rank())) {
            starts_ = reshaped(starts_, concatenated(starts_.shape(), {1}));
        }
        vector_axis_ = resolve_axis(axis, starts_.rank());
        expect(starts_.shape()[vector_axis_] == std::ssize(start_axes_) &&
                   std::ssize(offsets_) == std::ranges::count(is_dropped_, false) &&
                   std::ranges::is_sorted(offsets_),
               "its lists of axes do not fit its inputs");
        batch_ = unsqueezed(squeezed(with_ones(starts_.shape(), {axis}), {axis}), offsets_);
    }

    // The extents of a window, from the shape of the updates.
    Shape size_in(const Shape& updates) const {
        expect(updates.size() == batch_.size(), "its updates have the wrong rank");
        Shape size;
        for (std::size_t next = 0; const bool is_dropped : is_dropped_) {
            size.push_back(is_dropped ? 1
                                      : updates[resolve_axis(offsets_[next++], updates.size())]);
        }
        return size;
    }

    // Each element's place in the flat table. A window that sticks out is moved inside if `moves`,
    // and otherwise its elements outside get the place after the last.
    Value places(const Shape& size, bool moves) const {
        expect(size.size() == table_.size(), "its window has the wrong rank");
        const Integers steps = dense_strides(table_);
        Value place = starts_.whole(0);
        Value is_inside = cast(starts_.whole(1), DataType::Bool);
        Shape shape = batch_;
        for (std::size_t d = 0, next = 0; d < table_.size(); ++d) {
            expect(size[d] >= 0 && size[d] <= table_[d], "its window is larger than its input");
            Value at = start(d, moves ? 0 : -size[d], table_[d] - (moves ? size[d] : 0));
            if (!is_dropped_[d]) {
                const std::size_t axis = resolve_axis(offsets_[next++], shape.size());
                at = at + along(at.builder().integers(sequence(shape[axis] = size[d])), axis,
                                shape.size());
            }
            if (!moves) {
                is_inside =
                    apply("logical_and", {is_inside, apply("less_equal", {at.whole(0), at})});
                is_inside =
                    apply("logical_and", {is_inside, apply("less", {at, at.whole(table_[d])})});
            }
            place = place + at * at.whole(steps[d]);
        }
        place = moves ? place : select(is_inside, place, place.whole(element_count(table_)));
        return broadcast(cast(place, DataType::Int32), shape);
    }

private:
    Value start(std::size_t axis, std::int64_t least, std::int64_t most) const {
        const auto found = std::ranges::find(start_axes_, static_cast<std::int64_t>(axis));
        if (found == start_axes_.end()) {
            return starts_.whole(0);
        }
        const Value given =
            reshaped(sliced(starts_, vector_axis_, found - start_axes_.begin(), 1), batch_);
        return apply("minimum", {apply("maximum", {given, given.whole(least)}), given.whole(most)});
    }

    Shape table_;
    Integers offsets_;
    std::vector<bool> is_dropped_;
    Integers start_axes_;
    Value starts_;
    std::size_t vector_axis_ = 0;
    Shape batch_;  // of the elements, with a 1 for each of the offsets
};

Value map_gather(Mapping& m) {
    const Windows windows(m, m.integers("offset_dims"), m.integers("collapsed_slice_dims"),
                          m.integers("start_index_map"));
    const Value places = windows.places(m.integers("slice_sizes"), true);
    return finish_as(m, gathered(reshaped(m.in(), {m.in().count()}), 0, places));
}

Value map_scatter(Mapping& m) {
    const Combiner combiner = combiner_of(m, "update_computation_subgraph_index");
    refuse_if(m.op.inputs.size() != 3, "several tables");
    const Windows windows(m, m.integers("update_window_dims"), m.integers("inserted_window_dims"),
                          m.integers("scatter_dims_to_operand_dims"));
    const Value places = windows.places(windows.size_in(m.shape(2)), false);
    expect(places.shape() == m.shape(2), "its updates {} do not fit its indices", m.shape(2));
    const auto flat = [](const Value& x) { return reshaped(x, {x.count()}); };
    const Value all = apply("scatter_elements",
                            {padded(flat(plain_input(m)), {0, 1}), flat(places), flat(m.in(2))},
                            {{"axis", 0}, {"reduction", combiner.reduction}});
    return finish_as(m, sliced(all, 0, 0, m.in().count()), m.shape());
}

}  // namespace

Mappers window_mappers() {
    return {
        {"STABLEHLO_GATHER", map_gather},
        {"STABLEHLO_PAD", map_pad},
        {"STABLEHLO_REDUCE_WINDOW", map_reduce_window},
        {"STABLEHLO_SCATTER", map_scatter},
    };
}

}  // namespace npu::umd::tflite
