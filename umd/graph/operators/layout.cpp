// SPDX-License-Identifier: MIT
// Operators that move elements to places known at compile time.
#include "umd/graph/operators/common.hpp"

namespace npu::umd {
namespace {

Shape target_shape(const NodeView& view) {
    const std::size_t rank = view.attributes().integers("shape").size();
    return bounded_list(view.attributes(), "shape", rank, 0, kMaxTensorBytes);
}

std::vector<Shape> infer_reshape(const NodeView& view) {
    const Shape shape = target_shape(view);
    if (element_count(shape) != element_count(view.input().shape)) {
        fail(ErrorKind::InvalidArgument, "the shape {} cannot become {}",
             to_string(view.input().shape), to_string(shape));
    }
    return {shape};
}

std::vector<Shape> infer_broadcast(const NodeView& view) {
    const Shape shape = target_shape(view);
    if (broadcast_shapes(view.input().shape, shape) != shape) {
        fail(ErrorKind::InvalidArgument, "the shape {} does not broadcast to {}",
             to_string(view.input().shape), to_string(shape));
    }
    return {shape};
}

std::vector<Shape> infer_transpose(const NodeView& view) {
    return {permuted(view.input().shape, view.attributes().integers("permutation"))};
}

std::vector<Shape> infer_slice(const NodeView& view) {
    const Shape& input = view.input().shape;
    const Shape shape = target_shape(view);
    const Integers begin =
        bounded_list(view.attributes(), "begin", input.size(), 0, kMaxTensorBytes);
    const Integers steps = view.attributes().integers("steps", Integers(input.size(), 1));
    bool inside = shape.size() == input.size() && steps.size() == input.size();
    for (std::size_t d = 0; inside && d < input.size() && element_count(shape) > 0; ++d) {
        const __int128_t last = begin[d] + static_cast<__int128_t>(steps[d]) * (shape[d] - 1);
        inside = steps[d] != 0 && begin[d] < input[d] && last >= 0 && last < input[d];
    }
    if (!inside) {
        fail(ErrorKind::InvalidArgument, "a slice of {} from {} in steps of {} does not fit in {}",
             to_string(shape), to_string(begin), to_string(steps), to_string(input));
    }
    return {shape};
}

std::vector<Shape> infer_concat(const NodeView& view) {
    Shape shape = view.input().shape;
    const std::size_t axis = resolve_axis(view.attributes().integer("axis"), shape.size());
    std::int64_t total = 0;
    for (std::size_t i = 0; i < view.node.inputs.size(); ++i) {
        if (!view.has_input(i)) {
            fail(ErrorKind::InvalidArgument, "its input {} is missing", i);
        }
        const Shape& part = view.input(i).shape;
        shape[axis] = part.size() == shape.size() ? part[axis] : 0;
        if (part != shape) {
            fail(ErrorKind::InvalidArgument, "the shapes {} and {} do not join along axis {}",
                 to_string(view.input().shape), to_string(part), axis);
        }
        total += part[axis];
    }
    shape[axis] = total;
    return {shape};
}

std::vector<Shape> infer_pad(const NodeView& view) {
    Shape shape = view.input().shape;
    const Integers padding =
        bounded_list(view.attributes(), "padding", 2 * shape.size(), 0, kMaxTensorBytes);
    for (std::size_t d = 0; d < shape.size(); ++d) {
        shape[d] += padding[2 * d] + padding[2 * d + 1];
    }
    return {shape};
}

constexpr Constraint kOnePadValue{"The value is a single element.", [](const NodeView& view) {
                                      return !view.has_input(1) ||
                                             element_count(view.input(1).shape) == 1;
                                  }};

constexpr Constraint kJoinableScales{
    "Inputs whose quantization differs from the output's are uint8.", [](const NodeView& view) {
        const auto alike = [&](const Tensor& tensor) {
            return tensor.quantization == view.output().quantization;
        };
        return all_tensors(view, alike) ||
               (all_quantized(view) && view.output().type == DataType::UInt8);
    }};

}  // namespace

Operators layout_operators() {
    return {
        {"reshape",
         "The same elements in another shape.",
         {1, 1},
         {"shape"},
         infer_reshape,
         {kOneType}},
        {"broadcast",
         "The input repeated to fill a shape.",
         {1, 1},
         {"shape"},
         infer_broadcast,
         {kOneType}},
        {"transpose",
         "Output axis d is the input's axis permutation[d].",
         {1, 1},
         {"permutation"},
         infer_transpose,
         {kOneType}},
        {"slice",
         "A block of the input; a step may be negative.",
         {1, 1},
         {"begin", "shape", "steps"},
         infer_slice,
         {kOneType}},
        {"concat",
         "The inputs joined along an axis.",
         {1, kMaxTensors},
         {"axis"},
         infer_concat,
         {kOneType, kJoinableScales}},
        {"pad",
         "Of (x, value?): x with a border before and after each axis, of the value or of real 0.",
         {1, 2},
         {"padding"},
         infer_pad,
         {kOneType, kOnePadValue}},
    };
}

}  // namespace npu::umd
