// SPDX-License-Identifier: MIT
#include <cmath>

#include "umd/compiler/lower/vector_math.hpp"

namespace npu::umd {
namespace {

void lower_reshape(Lowering& l) {
    l.set_out(l.reshaped(l.in(), l.output().shape));
}

void lower_broadcast(Lowering& l) {
    l.set_out(l.in().broadcast(l.output().shape));
}

// The MAC engine reads weights by rows or by columns, so attention's keys need not move.
bool is_read_by_columns(const Lowering& l, const View& view) {
    const Node* reader = l.sole_reader();
    return reader != nullptr && reader->op->has(kMatrix) && reader->op->has(kWeightsChannelsLast) &&
           reader->inputs[1] == l.node.outputs[0] &&
           view.swapped(view.rank() - 2, view.rank() - 1).has_rows();
}

// A reader takes the new strides as they are. Only when the innermost dimension has moved, which
// would make every read a shuffle, are the elements put in order once.
void lower_transpose(Lowering& l) {
    const View view = l.in().transposed(l.attributes().integers("permutation"));
    if (view.has_rows() || l.input().is_constant() || is_read_by_columns(l, view)) {
        l.set_out(view);
    } else {
        l.copy(view, l.out());
    }
}

void lower_slice(Lowering& l) {
    View view = l.in();
    const Integers begin = l.attributes().integers("begin");
    const Integers steps = l.attributes().integers("steps");
    for (std::size_t d = 0; d < view.rank(); ++d) {
        view = view.sliced(d, begin[d], l.output().shape[d], steps[d]);
    }
    l.set_out(view);
}

void lower_concat(Lowering& l) {
    const View output = l.out();
    const Quantization& to = l.output().quantization;
    const std::size_t axis = l.attributes().integer("axis");
    std::int64_t begin = 0;
    for (std::size_t i = 0; i < l.node.inputs.size(); ++i) {
        const View part = output.sliced(axis, begin, l.input(i).shape[axis]);
        begin += part.shape[axis];
        const Quantization& from = l.input(i).quantization;
        if (from == to) {
            l.copy(l.in(i), part);
            continue;
        }
        const float factor = from.scale() * (1 / to.scale());
        const float offset = static_cast<float>(-from.zero_point()) * factor;
        Table(l, part.type, part.type, [&](std::int32_t x) {
            const float steps =
                std::fmin(std::fmax(static_cast<float>(x) * factor + offset, -512), 512);
            return std::lround(steps) + to.zero_point();
        }).into(part, l.in(i));
    }
}

void lower_pad(Lowering& l) {
    View rest = l.out();
    const Integers padding = l.attributes().integers("padding");
    for (std::size_t d = 0; d < rest.rank(); ++d) {
        const std::int64_t before = padding[2 * d];
        const std::int64_t inside = l.input().shape[d];
        for (const View& border :
             {rest.sliced(d, 0, before), rest.sliced(d, before + inside, padding[2 * d + 1])}) {
            if (l.has_input(1)) {
                l.copy(l.reshaped(l.in(1), {}), border);
            } else {
                l.fill(border, l.output().quantization.zero_point());
            }
        }
        rest = rest.sliced(d, before, inside);
    }
    l.copy(l.in(), rest);
}

}  // namespace

Lowerers layout_lowerers() {
    return {{"reshape", lower_reshape},     {"broadcast", lower_broadcast},
            {"transpose", lower_transpose}, {"slice", lower_slice},
            {"concat", lower_concat},       {"pad", lower_pad}};
}

}  // namespace npu::umd
