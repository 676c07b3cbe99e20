// SPDX-License-Identifier: MIT
// Operators that pick parts of a tensor.
#include <cfloat>
#include <numeric>

#include "umd/import/tflite/mapping.hpp"

namespace npu::umd::tflite {
namespace {

// The indices of `count` neighbours from one element of a list on.
Value run_from(const Value& starts, std::size_t index, std::int64_t count) {
    return starts.builder().integers(sequence(count), starts.type()) +
           sliced(starts, 0, static_cast<std::int64_t>(index), 1);
}

// As in a loop that walks along a sequence.
Value slice_at_run_time(const Mapping& m) {
    Value x = m.in();
    const Integers size = m.values(2);
    expect(m.shape(1) == Shape{std::ssize(size)} && size.size() == x.rank(),
           "its bounds do not match the shape {}", x.shape());
    if (std::ranges::count(size, -1) != 0) {
        m.known(1);
    }
    for (std::size_t d = 0; d < size.size(); ++d) {
        x = gathered(x, d, run_from(m.in(1), d, size[d]));
    }
    return finish_as(m, x);
}

// The update is moved so as to lie within the operand.
Value map_update_slice(Mapping& m) {
    const Shape& size = m.shape(1);
    expect(size.size() == m.in().rank() && m.shape(2) == Shape{std::ssize(size)},
           "its inputs differ in rank");
    Integers room;
    for (std::size_t d = 0; d < size.size(); ++d) {
        expect(room.emplace_back(m.shape()[d] - size[d]) >= 0,
               "its update is larger than its operand");
    }
    const Value starts = apply("minimum", {apply("maximum", {m.in(2), m.in(2).whole(0)}),
                                           m.builder.integers(room, m.in(2).type())});
    const std::function<Value(const Value&, std::size_t)> updated = [&](const Value& x,
                                                                        std::size_t d) {
        while (d < size.size() && room[d] == 0) {
            ++d;
        }
        if (d == size.size()) {
            return m.in(1);
        }
        const Value places = run_from(starts, d, size[d]);
        return apply("scatter", {x, places, updated(gathered(x, d, places), d + 1)},
                     {{"axis", static_cast<std::int64_t>(d)}});
    };
    return finish_as(m, m.in(1).count() > 0 ? updated(m.in(), 0) : m.in());
}

Value map_where(Mapping& m) {
    const Values found = m.builder.add("nonzero", {m.in()});
    return m.tensors.counts.with(found[0], {0, found[1]});
}

Value map_gather_nd(Mapping& m) {
    return finish(m, "gather_nd", {m.in(), m.tensors.counts.cleaned(m.in(1))});
}

// As after a suppression, whose list the converter cuts to the number of the boxes that it kept.
Value slice_to_count(const Mapping& m) {
    const std::int64_t begin = m.value(1);
    const Value rest = sliced(m.in(), 0, begin, m.shape()[0] - begin);
    const Value size = reshaped(cast(m.in(2), DataType::Int64), {});
    const Value most = size.whole(rest.count());
    const Value fits = apply("logical_and", {apply("less_equal", {size.whole(-1), size}),
                                             apply("less_equal", {size, most})});
    const Value count = checked(select(apply("less", {size, size.whole(0)}), most, size), fits,
                                "the slice ends after its input does");
    return m.tensors.counts.with(finish(m, "reshape", {rest}, {{"shape", rest.shape()}}),
                                 {0, count});
}

Value map_slice(Mapping& m) {
    if (m.in().rank() == 1 && !m.in(2).is_fixed()) {
        return slice_to_count(m);
    }
    if (!m.in(1).is_known()) {
        return slice_at_run_time(m);
    }
    const Shape& input = m.shape();
    Integers begin = m.values(1);
    Integers size = m.values(2);
    expect(begin.size() == input.size() && size.size() == input.size(),
           "its bounds do not match the shape {}", input);
    for (std::size_t d = 0; d < input.size(); ++d) {
        size[d] = size[d] == -1 ? input[d] - begin[d] : size[d];
        begin[d] = size[d] > 0 ? begin[d] : 0;
    }
    return finish(m, "slice", {m.in()}, {{"begin", begin}, {"shape", size}});
}

// As Python indexes: entry i of the lists and bit i of each mask make one term between the
// brackets.
Value map_strided_slice(Mapping& m) {
    const Shape& input = m.shape();
    const Integers begin = m.values(1);
    const Integers end = m.values(2);
    const Integers steps = m.values(3);
    expect(begin.size() == end.size() && begin.size() == steps.size() && begin.size() < 32,
           "its begin, end and strides differ in length");
    const auto has = [&](std::string_view mask, std::size_t i) {
        return (option(m, mask) >> i & 1) != 0;
    };

    Value x = m.in();
    Shape shape;
    std::size_t d = 0;
    for (std::size_t i = 0; i < begin.size(); ++i) {
        if (has("ellipsis_mask", i)) {
            std::size_t later = 0;
            for (std::size_t j = i + 1; j < begin.size(); ++j) {
                later += has("new_axis_mask", j) ? 0 : 1;
            }
            while (d + later < input.size()) {
                shape.push_back(input[d++]);
            }
            continue;
        }
        if (has("new_axis_mask", i)) {
            shape.push_back(1);
            continue;
        }
        expect(d < input.size() && steps[i] != 0, "its bounds do not match the shape {}", input);
        const std::int64_t lowest = steps[i] > 0 ? 0 : -1;
        const std::int64_t highest = input[d] + lowest;
        const auto resolved = [&](std::int64_t index) {
            return std::clamp(index < 0 ? index + input[d] : index, lowest, highest);
        };
        const std::int64_t first = !has("begin_mask", i) ? resolved(begin[i])
                                   : steps[i] > 0        ? lowest
                                                         : highest;
        if (has("shrink_axis_mask", i)) {
            x = sliced(x, d++, first, 1);
            continue;
        }
        const std::int64_t stop = !has("end_mask", i)
                                      ? resolved(end[i] + (m.flag("offset") ? first : 0))
                                  : steps[i] > 0 ? highest
                                                 : lowest;
        const std::int64_t distance =
            std::max<std::int64_t>(steps[i] > 0 ? stop - first : first - stop, 0);
        shape.push_back(divide_up(distance, std::abs(steps[i])));
        x = sliced(x, d++, first, shape.back(), steps[i]);
    }
    return finish_as(m, x, concatenated(shape, dimensions(input, d, input.size())));
}

Value give_parts(Mapping& m, const Value& x, std::int64_t axis, const Integers& sizes,
                 bool drops_axis = false) {
    expect(sizes.size() == m.op.outputs.size(), "it has {} sizes for {} outputs", sizes.size(),
           m.op.outputs.size());
    Values parts = split(x, resolve_axis(axis, x.rank()), sizes);
    for (std::size_t i = 0; i < parts.size(); ++i) {
        const Shape& shape = parts[i].shape();
        parts[i] = finish_as(m, parts[i], drops_axis ? squeezed(shape, {axis}) : shape, i);
    }
    return m.give(parts);
}

Value map_split(Mapping& m) {
    const std::int64_t extent = m.shape(1)[resolve_axis(m.value(0), m.in(1).rank())];
    const std::int64_t parts = std::max<std::int64_t>(std::ssize(m.op.outputs), 1);
    return give_parts(m, m.in(1), m.value(0), Integers(parts, extent / parts));
}

Value map_split_v(Mapping& m) {
    const std::int64_t extent = m.shape()[resolve_axis(m.value(2), m.in().rank())];
    Integers sizes = m.values(1);
    if (const auto rest = std::ranges::find(sizes, -1); rest != sizes.end()) {
        *rest = extent - std::accumulate(sizes.begin(), sizes.end(), std::int64_t{1});
    }
    return give_parts(m, m.in(), m.value(2), sizes);
}

Value map_unpack(Mapping& m) {
    return give_parts(m, m.in(), option(m, "axis"), Integers(m.op.outputs.size(), 1), true);
}

Value map_reverse(Mapping& m) {
    Value x = m.in();
    const std::vector<bool> named = resolve_axes(m.values(1), x.rank());
    for (std::size_t d = 0; d < named.size(); ++d) {
        x = named[d] ? reversed(x, d) : x;
    }
    return finish_as(m, x);
}

Value map_gather(Mapping& m) {
    const std::int64_t batch = option(m, "batch_dims");
    return finish(m, "gather", {m.in(), m.tensors.counts.cleaned(m.in(1))},
                  {{"axis", option(m, "axis")},
                   {"batch_dims", batch < 0 ? batch + std::ssize(m.shape(1)) : batch}});
}

Value map_embedding_lookup(Mapping& m) {
    const Value table = m.in(1);
    if (table.type() == m.output().type) {
        return finish(m, "gather", {table, m.in(0)});
    }
    refuse_if(table.type() != DataType::Int8,
              "a table that is neither int8 nor of the output's type");
    return table.quantization().per_channel()
               ? gathered(finish(m, "dequantize", {table}), 0, m.in(0))
               : finish(m, "dequantize", {gathered(table, 0, m.in(0))});
}

// Each segment starts from `identity`. Rows with a negative number go to one more, which is
// dropped.
Map segments(const char* reduction, double real_identity, std::int64_t whole_identity) {
    return [=](Mapping& m) {
        const Value x = m.in();
        const Value numbers = m.in(1);
        const std::int64_t count = m.value(2);
        refuse_if(x.type() != DataType::Float32 && x.type() != DataType::Int32,
                  "a type other than float32 and int32");
        expect(count >= 0 && numbers.rank() <= x.rank(), "its segments do not fit its input");
        const Shape row = dimensions(x.shape(), numbers.rank(), x.rank());
        const Value identity =
            is_float(x.type()) ? x.scalar(real_identity) : x.whole(whole_identity);
        const Value valid = checked(numbers, apply("less", {numbers, numbers.whole(count)}),
                                    "a segment's number is too high");
        const Value places =
            select(apply("less", {valid, valid.whole(0)}), valid.whole(count), valid);
        const Value all = apply("scatter_slices",
                                {broadcast(identity, concatenated({count + 1}, row)), places, x},
                                {{"axis", 0}, {"reduction", reduction}});
        return finish_as(m, sliced(all, 0, 0, count));
    };
}

Value map_scatter_nd(Mapping& m) {
    return finish(m, "scatter_nd", {m.in(1), m.in(0)}, {{"shape", m.values(2)}});
}

}  // namespace

Mappers slice_mappers() {
    return {
        {"DYNAMIC_UPDATE_SLICE", map_update_slice},
        {"EMBEDDING_LOOKUP", map_embedding_lookup},
        {"GATHER", map_gather},
        {"GATHER_ND", map_gather_nd},
        {"REVERSE_V2", map_reverse},
        {"SCATTER_ND", map_scatter_nd},
        {"SLICE", map_slice},
        {"SPLIT", map_split},
        {"SPLIT_V", map_split_v},
        {"STRIDED_SLICE", map_strided_slice},
        {"UNPACK", map_unpack},
        {"UNSORTED_SEGMENT_MAX", segments("max", -FLT_MAX, INT32_MIN)},
        {"UNSORTED_SEGMENT_MIN", segments("min", FLT_MAX, INT32_MAX)},
        {"UNSORTED_SEGMENT_PROD", segments("mul", 1, 1)},
        {"UNSORTED_SEGMENT_SUM", segments("add", 0, 0)},
        {"WHERE", map_where},
    };
}

}  // namespace npu::umd::tflite
