// SPDX-License-Identifier: MIT
// Operators that reshape, reorder, join or repeat.
#include <algorithm>

#include "umd/import/tflite/mapping.hpp"

namespace npu::umd::tflite {
namespace {

Shape with_axis(Shape shape, std::size_t axis) {
    shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(axis), 1);
    return shape;
}

void map_reshape(Mapping& m) {
    const bool by_tensor =
        m.has_input(1) && m.shape(1).size() == 1 && m.info(m.in(1)).type == DataType::Int32;
    Shape shape = by_tensor ? m.values(1) : m.op.options.integers("new_shape", {});
    if (!by_tensor && shape == Shape{0}) {
        shape.clear();  // how old converters wrote a scalar
    }
    if (const auto free = std::ranges::find(shape, -1); free != shape.end()) {
        *free = 1;
        *free = element_count(m.shape()) / std::max<std::int64_t>(element_count(shape), 1);
    }
    m.finish_as(m.in(), shape);
}

void map_squeeze(Mapping& m) {
    const Shape input = m.shape();
    const Integers axes = m.op.options.integers("squeeze_dims", {});
    const std::vector<bool> named = resolve_axes(axes, input.size());
    Shape shape;
    for (std::size_t d = 0; d < input.size(); ++d) {
        if (axes.empty() ? input[d] != 1 : !named[d]) {
            shape.push_back(input[d]);
        }
    }
    m.finish_as(m.in(), shape);
}

void map_expand_dims(Mapping& m) {
    m.finish_as(m.in(), with_axis(m.shape(), resolve_axis(m.value(1), m.shape().size() + 1)));
}

void map_concatenation(Mapping& m) {
    refuse_if(m.option("fused_activation_function") != 0, "a fused activation");
    m.finish("concat", m.all_inputs(), {{"axis", m.option("axis")}});
}

void map_pack(Mapping& m) {
    const std::size_t axis = resolve_axis(m.option("axis"), m.shape().size() + 1);
    std::vector<TensorId> parts = m.all_inputs();
    for (TensorId& part : parts) {
        expect(m.info(part).shape == m.shape(), "its inputs differ in shape");
        part = m.reshape(part, with_axis(m.shape(), axis));
    }
    m.finish("concat", parts, {{"axis", static_cast<std::int64_t>(axis)}});
}

void map_tile(Mapping& m) {
    const Integers multiples = m.values(1);
    Shape shape = m.shape();
    expect(multiples.size() == shape.size(), "it has {} multiples for the shape {}",
           multiples.size(), to_string(shape));
    TensorId tiled = m.in();
    for (std::size_t d = 0; d < shape.size(); ++d) {
        if (multiples[d] != 1) {
            const std::int64_t outer = element_count(dimensions(shape, 0, d));
            const std::int64_t inner = element_count(dimensions(shape, d, shape.size()));
            tiled = m.step("broadcast", {m.reshape(tiled, {outer, 1, inner})},
                           {{"shape", Integers{outer, multiples[d], inner}}});
            shape[d] = element_count({shape[d], multiples[d]});
        }
    }
    m.finish_as(tiled, shape);
}

// Views the tensor in more dimensions, and reorders those.
TensorId shuffled(Mapping& m, TensorId id, const Shape& split, const Integers& order) {
    return m.step("transpose", {m.reshape(id, split)}, {{"permutation", order}});
}

std::int64_t block_size(Mapping& m) {
    const std::int64_t block = m.option("block_size");
    expect(m.shape().size() == 4 && block > 0 && block <= kMaxWindowField,
           "blocks of {} do not fit the shape {}", block, to_string(m.shape()));
    return block;
}

void map_depth_to_space(Mapping& m) {
    const std::int64_t b = block_size(m);
    const Shape s = m.shape();
    m.finish_as(shuffled(m, m.in(), {s[0], s[1], s[2], b, b, s[3] / (b * b)}, {0, 1, 3, 2, 4, 5}),
                {s[0], s[1] * b, s[2] * b, s[3] / (b * b)});
}

void map_space_to_depth(Mapping& m) {
    const std::int64_t b = block_size(m);
    const Shape s = m.shape();
    m.finish_as(shuffled(m, m.in(), {s[0], s[1] / b, b, s[2] / b, b, s[3]}, {0, 1, 3, 2, 4, 5}),
                {s[0], s[1] / b, s[2] / b, s[3] * b * b});
}

// The operands of the two operators that trade batches for space. A sequence counts as a picture
// whose width is 1.
struct Blocks {
    explicit Blocks(Mapping& m)
        : shape(m.shape()), size(m.values(1)), margins(m.values(2)), rank(shape.size()) {
        const auto is_sane = [](std::int64_t v) { return v > 0 && v <= kMaxWindowField; };
        expect((rank == 3 || rank == 4) && size.size() == rank - 2 &&
                   margins.size() == 2 * size.size() && std::ranges::all_of(size, is_sane),
               "blocks of {} do not fit the shape {}", to_string(size), to_string(shape));
        if (rank == 3) {
            shape = with_axis(shape, 2);
            size.push_back(1);
            margins.insert(margins.end(), {0, 0});
        }
    }

    Shape in_own_rank(const Shape& picture) const {
        return rank == 3 ? Shape{picture[0], picture[1], picture[3]} : picture;
    }

    Shape shape;
    Integers size;
    Integers margins;  // top, bottom, left, right
    std::size_t rank;
};

void map_space_to_batch(Mapping& m) {
    const Blocks blocks(m);
    const Integers& b = blocks.size;
    const TensorId padded =
        m.step("pad", {m.reshape(m.in(), blocks.shape)},
               {{"padding", concatenated(concatenated({0, 0}, blocks.margins), {0, 0})}});
    const Shape s = m.info(padded).shape;
    m.finish_as(
        shuffled(m, padded, {s[0], s[1] / b[0], b[0], s[2] / b[1], b[1], s[3]}, {2, 4, 0, 1, 3, 5}),
        blocks.in_own_rank({s[0] * b[0] * b[1], s[1] / b[0], s[2] / b[1], s[3]}));
}

void map_batch_to_space(Mapping& m) {
    const Blocks blocks(m);
    const Integers& b = blocks.size;
    const Integers& crop = blocks.margins;
    const Shape& s = blocks.shape;
    const std::int64_t batches = s[0] / (b[0] * b[1]);
    const TensorId whole =
        m.reshape(shuffled(m, m.in(), {b[0], b[1], batches, s[1], s[2], s[3]}, {2, 3, 0, 4, 1, 5}),
                  {batches, s[1] * b[0], s[2] * b[1], s[3]});
    const Shape kept{batches, s[1] * b[0] - crop[0] - crop[1], s[2] * b[1] - crop[2] - crop[3],
                     s[3]};
    m.finish_as(
        m.step("slice", {whole}, {{"begin", Integers{0, crop[0], crop[2], 0}}, {"shape", kept}}),
        blocks.in_own_rank(kept));
}

void map_pad(Mapping& m) {
    m.finish("pad", {m.in(), m.optional_in(2)}, {{"padding", m.values(1)}});
}

void known(Mapping& m, const Shape& shape, const Integers& values) {
    expect(!is_float(m.output().type), "its output is not of an integer type");
    m.finish_as(m.constant(m.output().type, shape, values), shape);
}

void map_range(Mapping& m) {
    const std::int64_t start = m.value(0);
    const std::int64_t delta = m.value(2);
    const std::int64_t distance = m.value(1) - start;
    expect(delta != 0 && (distance == 0 || (distance < 0) == (delta < 0)),
           "its step never reaches its limit");
    const std::int64_t count = divide_up(std::abs(distance), std::abs(delta));
    refuse_if(count > 1 << 16, "more than 65,536 values");
    Integers values;
    for (std::int64_t i = 0; i < count; ++i) {
        values.push_back(start + i * delta);
    }
    known(m, {count}, values);
}

// Zero has the same bits in every type.
void map_zeros_like(Mapping& m) {
    m.finish("broadcast", {m.constant(m.output().type, {}, {0})}, {{"shape", m.shape()}});
}

}  // namespace

Mappers layout_mappers() {
    return {
        {"BATCH_TO_SPACE_ND", map_batch_to_space},
        {"BROADCAST_TO",
         [](Mapping& m) {
             m.finish("broadcast", {m.in()}, {{"shape", m.values(1)}});
         }},
        {"CONCATENATION", map_concatenation},
        {"DEPTH_TO_SPACE", map_depth_to_space},
        {"EXPAND_DIMS", map_expand_dims},
        {"FILL",
         [](Mapping& m) {
             m.finish("broadcast", {m.in(1)}, {{"shape", m.values(0)}});
         }},
        {"PACK", map_pack},
        {"PAD", map_pad},
        {"PADV2", map_pad},
        {"RANGE", map_range},
        {"RANK", [](Mapping& m) { known(m, {}, {std::ssize(m.shape())}); }},
        {"RESHAPE", map_reshape},
        {"SHAPE", [](Mapping& m) { known(m, {std::ssize(m.shape())}, m.shape()); }},
        {"SPACE_TO_BATCH_ND", map_space_to_batch},
        {"SPACE_TO_DEPTH", map_space_to_depth},
        {"SQUEEZE", map_squeeze},
        {"TILE", map_tile},
        {"TRANSPOSE",
         [](Mapping& m) {
             m.finish("transpose", {m.in()}, {{"permutation", m.values(1)}});
         }},
        {"ZEROS_LIKE", map_zeros_like},
    };
}

}  // namespace npu::umd::tflite
