// SPDX-License-Identifier: MIT
// Operators that reshape, reorder, join or repeat.
#include "umd/import/tflite/complex.hpp"
#include "umd/import/tflite/mapping.hpp"

namespace npu::umd::tflite {
namespace {

// One node of one of two inputs, whose attribute of this name is the other input.
Map with_list(const char* kind, const char* name, std::size_t input = 0) {
    return [=](Mapping& m) {
        return finish(m, kind, {m.in(input)}, {{name, m.values(1 - input)}});
    };
}

Value finish_in_shape(const Mapping& m, const Shape& numbers) {
    return finish_as(m, m.in(), shape_in_graph(m, numbers));
}

Value map_reshape(Mapping& m) {
    const bool by_tensor =
        m.has_input(1) && m.in(1).rank() == 1 && m.in(1).type() == DataType::Int32;
    Shape shape = by_tensor ? m.values(1) : m.integers("new_shape", Integers());
    if (!by_tensor && shape == Shape{0}) {
        shape.clear();  // how old converters wrote a scalar
    }
    return finish_in_shape(m, with_free_extent(shape, element_count(shape_of_numbers(m))));
}

Value map_squeeze(Mapping& m) {
    return finish_in_shape(m,
                           squeezed(shape_of_numbers(m), m.integers("squeeze_dims", Integers())));
}

Value map_expand_dims(Mapping& m) {
    return finish_in_shape(m, unsqueezed(shape_of_numbers(m), {m.value(1)}));
}

Value map_concatenation(Mapping& m) {
    refuse_if(m.flag("fused_activation_function"), "a fused activation");
    return finish(m, "concat", m.all_inputs(), {{"axis", option(m, "axis")}});
}

Value map_pack(Mapping& m) {
    Values parts = m.all_inputs();
    for (Value& part : parts) {
        expect(part.shape() == m.shape(), "its inputs differ in shape");
        part = reshaped(part, unsqueezed(m.shape(), {option(m, "axis")}));
    }
    return finish(m, "concat", parts, {{"axis", option(m, "axis")}});
}

Value map_tile(Mapping& m) {
    return finish_as(m, apply("tile", {m.in()}, {{"repeats", m.values(1)}}));
}

Map in_blocks(const char* kind) {
    return [=](Mapping& m) {
        return finish_as(m, apply(kind, {m.in()}, {{"block", option(m, "block_size")}}));
    };
}

// The operands of the two operators that trade batches for space. A sequence counts as a picture
// whose width is 1.
struct Blocks {
    explicit Blocks(const Mapping& m)
        : shape(m.shape()), size(m.values(1)), margins(m.values(2)), rank(shape.size()) {
        const auto is_sane = [](std::int64_t v) { return v > 0 && v <= kMaxWindowField; };
        expect((rank == 3 || rank == 4) && size.size() == rank - 2 &&
                   margins.size() == 2 * size.size() && std::ranges::all_of(size, is_sane),
               "blocks of {} do not fit the shape {}", size, shape);
        if (rank == 3) {
            shape = unsqueezed(shape, {2});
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

Value map_space_to_batch(Mapping& m) {
    const Blocks blocks(m);
    const Integers& b = blocks.size;
    const Value x = padded(reshaped(m.in(), blocks.shape),
                           concatenated(concatenated({0, 0}, blocks.margins), {0, 0}));
    const Shape& s = x.shape();
    const Value tiles = reshaped(x, {s[0], s[1] / b[0], b[0], s[2] / b[1], b[1], s[3]});
    return finish_as(m, transposed(tiles, {2, 4, 0, 1, 3, 5}),
                     blocks.in_own_rank({s[0] * b[0] * b[1], s[1] / b[0], s[2] / b[1], s[3]}));
}

Value map_batch_to_space(Mapping& m) {
    const Blocks blocks(m);
    const Integers& b = blocks.size;
    const Integers& crop = blocks.margins;
    const Shape& s = blocks.shape;
    const std::int64_t batches = s[0] / (b[0] * b[1]);
    const Value tiles = reshaped(m.in(), {b[0], b[1], batches, s[1], s[2], s[3]});
    Value x =
        reshaped(transposed(tiles, {2, 3, 0, 4, 1, 5}), {batches, s[1] * b[0], s[2] * b[1], s[3]});
    x = sliced(x, 1, crop[0], x.shape()[1] - crop[0] - crop[1]);
    x = sliced(x, 2, crop[2], x.shape()[2] - crop[2] - crop[3]);
    return finish_as(m, x, blocks.in_own_rank(x.shape()));
}

Value map_pad(Mapping& m) {
    return finish(m, "pad", {m.in(), m.optional_in(2)}, {{"padding", m.values(1)}});
}

Value map_mirror_pad(Mapping& m) {
    const char* mode = m.flag("mode") ? "symmetric" : "reflect";
    return finish_as(m, apply("border", {m.in()}, {{"padding", m.values(1)}, {"mode", mode}}));
}

Value known_list(const Mapping& m, const Integers& values) {
    expect(!is_float(m.output().type), "its output is not of an integer type");
    return finish_as(m, m.builder.integers(values, m.output().type));
}

Value map_range(Mapping& m) {
    const std::int64_t distance = m.value(1) - m.value(0);
    expect(distance == 0 || (distance < 0) == (m.value(2) < 0), "its step never reaches its limit");
    return known_list(m, range(m.value(0), m.value(1), m.value(2)));
}

// Zero has the same bits in every type.
Value map_zeros_like(Mapping& m) {
    const Value zero = reshaped(m.builder.integers({0}, m.output().type), {});
    return finish(m, "broadcast", {zero}, {{"shape", m.shape()}});
}

Value map_one_hot(Mapping& m) {
    const Value indices = m.in(0);
    const Shape spaced = unsqueezed(indices.shape(), {option(m, "axis")});
    expect(m.value(1) >= 0, "its depth is negative");
    const Value classes = along(m.builder.integers(sequence(m.value(1)), indices.type()),
                                resolve_axis(option(m, "axis"), spaced.size()), spaced.size());
    return finish(m, "select",
                  {apply("equal", {reshaped(indices, spaced), classes}), reshaped(m.in(2), {}),
                   reshaped(m.in(3), {})});
}

}  // namespace

Mappers layout_mappers() {
    return {
        {"BATCH_TO_SPACE_ND", map_batch_to_space},
        {"BROADCAST_TO", with_list("broadcast", "shape")},
        {"CONCATENATION", map_concatenation},
        {"DENSIFY", [](Mapping& m) { return finish_as(m, m.in()); }},
        {"DEPTH_TO_SPACE", in_blocks("depth_to_space")},
        {"EXPAND_DIMS", map_expand_dims},
        {"FILL", with_list("broadcast", "shape", 1)},
        {"MIRROR_PAD", map_mirror_pad},
        {"ONE_HOT", map_one_hot},
        {"PACK", map_pack},
        {"PAD", map_pad},
        {"PADV2", map_pad},
        {"RANGE", map_range},
        {"RANK", [](Mapping& m) { return reshaped(known_list(m, {std::ssize(m.shape())}), {}); }},
        {"RESHAPE", map_reshape},
        {"SHAPE", [](Mapping& m) { return known_list(m, m.shape()); }},
        {"SPACE_TO_BATCH_ND", map_space_to_batch},
        {"SPACE_TO_DEPTH", in_blocks("space_to_depth")},
        {"SQUEEZE", map_squeeze},
        {"TILE", map_tile},
        {"TRANSPOSE", with_list("transpose", "permutation")},
        {"ZEROS_LIKE", map_zeros_like},
    };
}

}  // namespace npu::umd::tflite
