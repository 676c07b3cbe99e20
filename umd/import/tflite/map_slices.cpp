// SPDX-License-Identifier: MIT
// Operators that pick parts of a tensor.
#include <algorithm>
#include <numeric>

#include "umd/import/tflite/mapping.hpp"

namespace npu::umd::tflite {
namespace {

// The attributes of a slice, which starts as the whole tensor.
struct Slice {
    explicit Slice(Shape whole)
        : shape(std::move(whole)), begin(shape.size(), 0), steps(shape.size(), 1) {}

    Slice& along(std::size_t axis, std::int64_t first, std::int64_t count, std::int64_t step = 1) {
        begin[axis] = count > 0 ? first : 0;
        shape[axis] = count;
        steps[axis] = step;
        return *this;
    }

    Attributes attributes() const { return {{"begin", begin}, {"shape", shape}, {"steps", steps}}; }

    Shape shape;
    Integers begin;
    Integers steps;
};

void map_slice(Mapping& m) {
    const Shape input = m.shape();
    const Integers begin = m.values(1);
    const Integers size = m.values(2);
    expect(begin.size() == input.size() && size.size() == input.size(),
           "its bounds do not match the shape {}", to_string(input));
    Slice slice(input);
    for (std::size_t d = 0; d < input.size(); ++d) {
        slice.along(d, begin[d], size[d] == -1 ? input[d] - begin[d] : size[d]);
    }
    m.finish("slice", {m.in()}, slice.attributes());
}

// As Python indexes: entry i of the lists and bit i of each mask make one term between the
// brackets.
void map_strided_slice(Mapping& m) {
    const Shape input = m.shape();
    const Integers begin = m.values(1);
    const Integers end = m.values(2);
    const Integers steps = m.values(3);
    expect(begin.size() == end.size() && begin.size() == steps.size() && begin.size() < 32,
           "its begin, end and strides differ in length");
    const auto has = [&](std::string_view mask, std::size_t i) {
        return (m.option(mask) >> i & 1) != 0;
    };

    Slice slice(input);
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
        expect(d < input.size() && steps[i] != 0, "its bounds do not match the shape {}",
               to_string(input));
        const std::int64_t lowest = steps[i] > 0 ? 0 : -1;
        const std::int64_t highest = input[d] + lowest;
        const auto resolved = [&](std::int64_t index) {
            return std::clamp(index < 0 ? index + input[d] : index, lowest, highest);
        };
        const std::int64_t first = !has("begin_mask", i) ? resolved(begin[i])
                                   : steps[i] > 0        ? lowest
                                                         : highest;
        if (has("shrink_axis_mask", i)) {
            slice.along(d++, first, 1);
            continue;
        }
        const std::int64_t stop = !has("end_mask", i)
                                      ? resolved(end[i] + (m.option("offset") != 0 ? first : 0))
                                  : steps[i] > 0 ? highest
                                                 : lowest;
        const std::int64_t distance =
            std::max<std::int64_t>(steps[i] > 0 ? stop - first : first - stop, 0);
        shape.push_back(divide_up(distance, std::abs(steps[i])));
        slice.along(d++, first, shape.back(), steps[i]);
    }
    shape = concatenated(shape, dimensions(input, d, input.size()));
    if (shape == slice.shape) {
        m.finish("slice", {m.in()}, slice.attributes());
    } else {
        m.finish_as(m.step("slice", {m.in()}, slice.attributes()), shape);
    }
}

void split(Mapping& m, std::size_t input, std::size_t axis, const Integers& sizes) {
    expect(sizes.size() == m.op.outputs.size() &&
               std::accumulate(sizes.begin(), sizes.end(), std::int64_t{0}) == m.shape(input)[axis],
           "its {} parts do not add up to axis {} of {}", m.op.outputs.size(), axis,
           to_string(m.shape(input)));
    std::int64_t first = 0;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
        m.finish("slice", {m.in(input)},
                 Slice(m.shape(input)).along(axis, first, sizes[i]).attributes(), i);
        first += sizes[i];
    }
}

void map_split(Mapping& m) {
    const std::size_t axis = resolve_axis(m.value(0), m.shape(1).size());
    const std::int64_t parts = std::max<std::int64_t>(std::ssize(m.op.outputs), 1);
    split(m, 1, axis, Integers(parts, m.shape(1)[axis] / parts));
}

void map_split_v(Mapping& m) {
    const std::size_t axis = resolve_axis(m.value(2), m.shape().size());
    Integers sizes = m.values(1);
    if (const auto rest = std::ranges::find(sizes, -1); rest != sizes.end()) {
        *rest = m.shape()[axis] - std::accumulate(sizes.begin(), sizes.end(), std::int64_t{1});
    }
    split(m, 0, axis, sizes);
}

void map_unpack(Mapping& m) {
    const Shape input = m.shape();
    const std::size_t axis = resolve_axis(m.option("axis"), input.size());
    expect(std::ssize(m.op.outputs) == input[axis], "it has {} outputs for axis {} of {}",
           m.op.outputs.size(), axis, to_string(input));
    const Shape part =
        concatenated(dimensions(input, 0, axis), dimensions(input, axis + 1, input.size()));
    for (std::int64_t i = 0; i < input[axis]; ++i) {
        m.finish_as(m.step("slice", {m.in()}, Slice(input).along(axis, i, 1).attributes()), part,
                    i);
    }
}

void map_reverse(Mapping& m) {
    const Shape input = m.shape();
    const std::vector<bool> reversed = resolve_axes(m.values(1), input.size());
    Slice slice(input);
    for (std::size_t d = 0; d < input.size(); ++d) {
        if (reversed[d]) {
            slice.along(d, input[d] - 1, input[d], -1);
        }
    }
    m.finish("slice", {m.in()}, slice.attributes());
}

void map_mirror_pad(Mapping& m) {
    constexpr std::int64_t kReflect = 0;
    const std::int64_t edge = m.option("mode") == kReflect ? 1 : 0;  // which is not repeated
    const Integers padding = m.values(1);
    expect(padding.size() == 2 * m.shape().size(), "its padding does not match the shape {}",
           to_string(m.shape()));
    TensorId padded = m.in();
    for (std::size_t d = 0; 2 * d < padding.size(); ++d) {
        const Shape shape = m.info(padded).shape;
        const auto mirrored = [&](std::int64_t first, std::int64_t count) {
            return m.step("slice", {padded}, Slice(shape).along(d, first, count, -1).attributes());
        };
        const std::int64_t before = padding[2 * d];
        const std::int64_t after = padding[2 * d + 1];
        if (before != 0 || after != 0) {
            padded = m.step(
                "concat",
                {mirrored(before - 1 + edge, before), padded, mirrored(shape[d] - 1 - edge, after)},
                {{"axis", static_cast<std::int64_t>(d)}});
        }
    }
    m.finish_as(padded, m.info(padded).shape);
}

void map_gather(Mapping& m) {
    const std::int64_t batch = m.option("batch_dims");
    m.finish("gather", m.all_inputs(),
             {{"axis", m.option("axis")},
              {"batch_dims", batch < 0 ? batch + std::ssize(m.shape(1)) : batch}});
}

void map_embedding_lookup(Mapping& m) {
    const TensorInfo table = m.info(m.in(1));
    if (table.type == m.output().type) {
        return m.finish("gather", {m.in(1), m.in(0)});
    }
    refuse_if(table.type != DataType::Int8,
              "a table that is neither int8 nor of the output's type");
    if (table.quantization.per_channel()) {
        return m.finish("gather", {m.add("dequantize", {m.in(1)}, {}, {m.output()})[0], m.in(0)});
    }
    m.finish("dequantize", {m.step("gather", {m.in(1), m.in(0)}, {})});
}

void map_scatter_nd(Mapping& m) {
    m.finish("scatter_nd", {m.in(1), m.in(0)}, {{"shape", m.values(2)}});
}

}  // namespace

Mappers slice_mappers() {
    return {
        {"EMBEDDING_LOOKUP", map_embedding_lookup},
        {"GATHER", map_gather},
        {"GATHER_ND", [](Mapping& m) { m.finish("gather_nd", m.all_inputs()); }},
        {"MIRROR_PAD", map_mirror_pad},
        {"REVERSE_V2", map_reverse},
        {"SCATTER_ND", map_scatter_nd},
        {"SLICE", map_slice},
        {"SPLIT", map_split},
        {"SPLIT_V", map_split_v},
        {"STRIDED_SLICE", map_strided_slice},
        {"UNPACK", map_unpack},
    };
}

}  // namespace npu::umd::tflite
