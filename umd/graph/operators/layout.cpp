// SPDX-License-Identifier: MIT
// Operators that move elements to places known at compile time.
#include <numeric>

#include "umd/graph/operators/common.hpp"
#include "umd/graph/operators/folding.hpp"

namespace npu::umd {
namespace {

std::vector<Shape> infer_reshape(const NodeView& view) {
    const Shape shape = view.attributes().integers("shape");
    if (element_count(shape) != element_count(view.input().shape)) {
        fail(ErrorKind::InvalidArgument, "the shape {} cannot become {}",
             to_string(view.input().shape), to_string(shape));
    }
    return {shape};
}

std::vector<Shape> infer_broadcast(const NodeView& view) {
    const Shape shape = view.attributes().integers("shape");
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
    const Shape shape = view.attributes().integers("shape");
    const Integers begin = view.attributes().integers("begin");
    const Integers steps = view.attributes().integers("steps");
    bool inside = true;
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
    const std::size_t axis = view.attributes().integer("axis");
    std::int64_t total = 0;
    for (std::size_t i = 0; i < view.node.inputs.size(); ++i) {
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
    const Integers padding = view.attributes().integers("padding");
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

Folded fold_transpose(const NodeView& view) {
    const Integers order = view.attributes().integers("permutation");
    return pick(view.input(), 0, view.output().shape,
                permuted(dense_strides(view.input().shape), order));
}

Folded fold_slice(const NodeView& view) {
    const Shape& shape = view.output().shape;
    const Integers begin = view.attributes().integers("begin");
    const Integers steps = view.attributes().integers("steps");
    Strides strides = dense_strides(view.input().shape);
    const std::int64_t origin =
        std::inner_product(begin.begin(), begin.end(), strides.begin(), std::int64_t{0});
    for (std::size_t d = 0; d < shape.size(); ++d) {
        strides[d] *= shape[d] > 1 ? steps[d] : 0;
    }
    return pick(view.input(), origin, shape, strides);
}

Folded fold_concat(const NodeView& view) {
    const Tensor& output = view.output();
    if (!all_tensors(view,
                     [&](const Tensor& t) { return t.quantization == output.quantization; })) {
        return {};
    }
    const std::int64_t rows =
        element_count(dimensions(output.shape, 0, view.attributes().integer("axis")));
    std::vector<std::byte> bytes;
    for (std::int64_t row = 0; row < rows; ++row) {
        for (const TensorId id : view.node.inputs) {
            const auto part = view.graph.tensor(id).data.bytes;
            const auto run = part.subspan(row * (part.size() / rows), part.size() / rows);
            bytes.insert(bytes.end(), run.begin(), run.end());
        }
    }
    return SharedBytes::own(std::move(bytes));
}

}  // namespace

Operators layout_operators() {
    constexpr std::int64_t kMost = kMaxTensorBytes;
    constexpr std::int64_t kAny = std::numeric_limits<std::int64_t>::max();
    const AttributeSpec shape{"shape", List, {}, 0, kMost};
    return {
        {"reshape",
         "The same elements in another shape.",
         {1, 1},
         {shape},
         kMoves | kView,
         infer_reshape,
         {kOneType},
         [](const NodeView& view) { return view.input().data; }},
        {"broadcast",
         "The input repeated to fill a shape.",
         {1, 1},
         {shape},
         kMoves | kView,
         infer_broadcast,
         {kOneType},
         [](const NodeView& view) { return broadcast_to(view.input(), view.output().shape).data; }},
        {"transpose",
         "Output axis d is the input's axis permutation[d].",
         {1, 1},
         {{"permutation", List}},
         kMoves | kView,
         infer_transpose,
         {kOneType},
         fold_transpose},
        {"slice",
         "A block of the input; a step may be negative.",
         {1, 1},
         {{"begin", PerAxis, 0, 0, kMost, 1},
          {"shape", PerAxis, {}, 0, kMost, 1},
          {"steps", PerAxis, 1, -kAny, kAny, 1}},
         kAlongAxes | kMoves | kView,
         infer_slice,
         {kOneType},
         fold_slice},
        {"concat",
         "The inputs joined along an axis.",
         {1, kMaxTensors},
         {{"axis", Axis}},
         kAlongAxes | kJoins,
         infer_concat,
         {kOneType, kJoinableScales},
         fold_concat},
        {"pad",
         "Of (x, value?): x with a border before and after each axis, of the value or of real 0.",
         {1, 2},
         {{"padding", PerAxis, 0, 0, kMost, 2}},
         kAlongAxes | kMoves,
         infer_pad,
         {kOneType, kOnePadValue}},
    };
}

}  // namespace npu::umd
