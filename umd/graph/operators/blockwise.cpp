// SPDX-License-Identifier: MIT
// Operators on the weights of umd/graph/block_weights.hpp, which lie in plain rows.
#include "umd/graph/operators/blocks.hpp"
#include "umd/graph/operators/common.hpp"

namespace npu::umd {
namespace {

// The codes, their scales and their zero points are the inputs from `first` on.
Shape shape_of_weights(const NodeView& view, std::size_t first) {
    const std::int64_t bits = view.attributes().integer("bits");
    const std::int64_t depth = view.attributes().integer("depth");
    Shape shape = view.input(first).shape;
    expect(8 % bits == 0, "it has codes of {} bits", bits);
    expect(!shape.empty() && shape.back() * 8 >= depth * bits,
           "bytes of shape {} do not hold rows of {} codes of {} bits", to_string(shape), depth,
           bits);
    shape.back() = divide_up(depth, view.attributes().integer("block"));
    for (const std::size_t i : {first + 1, first + 2}) {
        if (view.has_input(i)) {
            expect(view.input(i).shape == shape, "its {} have the shape {} in place of {}",
                   i == first + 1 ? "scales" : "zero points", to_string(view.input(i).shape),
                   to_string(shape));
        }
    }
    shape.back() = depth;
    return shape;
}

std::vector<Shape> infer_linear(const NodeView& view) {
    const Shape weights = shape_of_weights(view, 1);
    Shape shape = view.input().shape;
    expect(weights.size() == 2 && !shape.empty() && shape.back() == weights[1],
           "weights of shape {} do not fit an input of shape {}", to_string(weights),
           to_string(shape));
    expect(!view.has_input(4) || element_count(view.input(4).shape) == weights[0],
           "its bias does not have {} elements", weights[0]);
    shape.back() = weights[0];
    return {shape};
}

bool has_block_types(const NodeView& view, std::size_t first) {
    return has_type(view.input(first), {DataType::Int8, DataType::UInt8}) &&
           is_real(view.input(first + 1)) && is_real(view.output()) &&
           !(view.has_input(first + 2) && view.input(first + 2).quantization.present());
}

constexpr Constraint kBlockTypes{
    "The codes are int8 or uint8, the zero points have no quantization, and the rest is float.",
    [](const NodeView& view) { return has_block_types(view, 0); }};

constexpr Constraint kLinearTypes{kBlockTypes.rule, [](const NodeView& view) {
                                      return is_real(view.input()) && has_block_types(view, 1) &&
                                             (!view.has_input(4) || is_real(view.input(4)));
                                  }};

constexpr Constraint kConstantWeights{
    "The codes, scales and zero points are constants.", [](const NodeView& view) {
        return view.input(1).is_constant() && view.input(2).is_constant() &&
               (!view.has_input(3) || view.input(3).is_constant());
    }};

Specs format(std::int64_t least_bits) {
    return {{"bits", Integer, {}, least_bits, 8},
            {"block", Integer, {}, 1, kMaxTensorBytes},
            {"depth", Integer, {}, 0, kMaxTensorBytes}};
}

}  // namespace

Operators blockwise_operators() {
    return {
        {"dequantize_blocks",
         "Of (codes [..., bytes], scales [..., blocks], zero points?): rows of `depth` real "
         "values, of which each `block` share a scale. A code has 2, 4 or 8 `bits`, and the zero "
         "point is by default the middle of their range.",
         {2, 3},
         format(2),
         kGivesFloat,
         [](const NodeView& view) { return std::vector<Shape>{shape_of_weights(view, 0)}; },
         {kBlockTypes}},
        {"blockwise_linear",
         "Of (input [..., K], codes [N, bytes], scales, zero points?, bias?): `fully_connected` by "
         "the weights that `dequantize_blocks` would give, from codes of 4 or 8 bits.",
         {3, 5},
         format(4),
         kGivesFloat | kMixesFloats,
         infer_linear,
         {kLinearTypes, kConstantWeights, kNotEmpty}},
    };
}

}  // namespace npu::umd
