// SPDX-License-Identifier: MIT
#include "umd/import/counts.hpp"

#include <algorithm>

#include "umd/common/error.hpp"
#include "umd/graph/operator.hpp"
#include "umd/graph/shapes.hpp"

namespace npu::umd {
namespace {

void need(bool holds) {
    refuse_if(!holds, kCountedInput);
}

std::size_t axis_after_reshape(const Shape& from, std::size_t axis, const Shape& to) {
    std::vector<std::size_t> matches;
    for (std::size_t d = 0; d < to.size(); ++d) {
        if (to[d] == from[axis] && dense_strides(to)[d] == dense_strides(from)[axis]) {
            matches.push_back(d);
        }
    }
    need(matches.size() == 1);
    return matches[0];
}

// Where an axis of this input is in the result.
std::size_t axis_after(const Call& c, std::size_t input, std::size_t axis, const Value& result) {
    const Operator& op = *c.node.op;
    const Value x = c.in(input);
    if (op.has(kElementwise)) {
        need(!op.has(kChecksNonzero) || is_float(x.type()));
        return axis + result.rank() - x.rank();
    }
    if (c.node.kind == "transpose") {
        return inverse(c.attributes().integers("permutation"))[axis];
    }
    if (c.node.kind == "reshape") {
        return axis_after_reshape(x.shape(), axis, result.shape());
    }
    if (c.node.kind == "slice") {
        need(result.shape()[axis] == x.shape()[axis] &&
             c.attributes().integers("steps")[axis] == 1);
        return axis;
    }
    if (c.node.kind == "gather_nd" || c.node.kind == "fully_connected") {
        need(input == (op.has(kWeighted) ? 0 : 1) && axis + 1 < x.rank());
        return axis;
    }
    need(op.has(kJoins) || (c.node.kind == "gather" && !c.attributes().flag("batch_dims")));
    const std::size_t named = c.attributes().integer("axis");
    if (!op.has(kJoins) && input == 1) {
        return named + axis;
    }
    need(axis != named);
    return axis < named ? axis : axis + result.rank() - x.rank();
}

}  // namespace

Value Counts::with(const Value& x, const Count& count) {
    if (x.shape()[count.axis] > 0) {
        counts_.insert_or_assign(x.id(), count);
    }
    return x;
}

const Count* Counts::of(const Value& x) const {
    const auto found = counts_.find(x.id());
    return found != counts_.end() ? &found->second : nullptr;
}

void Counts::follow(const Call& c) {
    if (!c.node.region.empty()) {
        for (const Node& part : c.node.region) {
            follow({c.builder, part});
        }
        return;
    }
    const Values inputs = c.builder.inputs_of(c.node);
    if (std::ranges::none_of(inputs, [&](const Value& x) { return of(x) != nullptr; })) {
        return;
    }
    need(c.node.outputs.size() == 1);
    const Value result(c.builder, c.node.outputs[0]);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        if (const Count* count = of(inputs[i])) {
            const Count moved{axis_after(c, i, count->axis, result), count->extent};
            const Count& first = counts_.try_emplace(result.id(), moved).first->second;
            need(first.axis == moved.axis && first.extent.id() == moved.extent.id());
        }
    }
    // Any other operand must broadcast along the axis, as it would whatever the count.
    const std::size_t from_end = result.rank() - of(result)->axis;
    for (const Value& x : c.node.op->has(kElementwise | kJoins) ? inputs : Values()) {
        need(of(x) != nullptr || (!c.node.op->has(kJoins) &&
                                  (x.rank() < from_end || x.shape()[x.rank() - from_end] == 1)));
    }
}

Value Counts::cleaned(const Value& x) {
    const Count* count = of(x);
    if (count == nullptr) {
        return x;
    }
    const Value places =
        along(x.builder().integers(sequence(x.shape()[count->axis])), count->axis, x.rank());
    return select(apply("less", {with(places, *count), count->extent}), x, x.scalar(0));
}

Value Counts::packed(const Value& x) const {
    const auto& [axis, extent] = *of(x);
    const std::int64_t bound = x.shape()[axis];
    const std::int64_t rows = element_count(dimensions(x.shape(), 0, axis + 1));
    if (rows == bound || x.count() == 0) {
        return x;
    }
    const Value places = x.builder().integers(sequence(rows));
    const Value each = apply("maximum", {extent, extent.whole(1)});
    const Value from = places / each * extent.whole(bound) + apply("floor_mod", {places, each});
    const Value within = apply("minimum", {from, extent.whole(rows - 1)});
    return reshaped(gathered(reshaped(x, {rows, x.count() / rows}), 0, within), x.shape());
}

}  // namespace npu::umd
