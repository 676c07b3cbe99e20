// SPDX-License-Identifier: MIT
// Layout assignment. Front ends give every tensor its axes in their own order, and transpose around
// each layer that needs another. These rules let the nodes in between work on the elements as they
// lie. So the result of a convolution, which the device gives with its channels last, reaches the
// next one unmoved, though ONNX and PyTorch have the channels first.
#include <algorithm>
#include <map>
#include <optional>
#include <unordered_set>

#include "umd/compiler/passes/passes.hpp"
#include "umd/graph/shapes.hpp"

namespace npu::umd {

namespace {

// Axis d of the node's output is axis order[d] of its input.
Integers order_of(const Node& transpose) {
    return inverse(inverse(transpose.attributes.integers("permutation")));
}

// The axes that have more than one element.
Integers long_axes(const Shape& shape) {
    Integers axes = sequence(std::ssize(shape));
    std::erase_if(axes, [&](std::int64_t d) { return shape[d] == 1; });
    return axes;
}

Value merge_transposes(const Match& m) {
    const Node* first = m.node.kind == "transpose" ? m.in().source("transpose") : nullptr;
    if (first == nullptr) {
        return {};
    }
    const Integers both = permuted(order_of(*first), order_of(m.node));
    return relabelled(transposed(Call{m.builder, *first}.in(), both), m.out().quantization());
}

Value merge_reshapes(const Match& m) {
    if (m.node.kind != "reshape") {
        return {};
    }
    if (m.in().shape() == m.out().shape() && m.in().quantization() == m.out().quantization() &&
        m.out().tensor().role == TensorRole::Intermediate && m.in().source() != nullptr) {
        return m.in();
    }
    // A reshape may have to copy, which its other readers would then not share.
    const Node* first = m.in().source("reshape");
    const Value x = first != nullptr ? Call{m.builder, *first}.in() : Value();
    if (!x || (x.shape() != m.in().shape() && m.sole_source(m.in()) == nullptr)) {
        return {};
    }
    return apply("reshape", {x}, m.attributes(), m.out().tensor().encoding());
}

// The long axes of a reshape's result, in the order in which they lie before the transposition.
// Nothing, unless the axes that it merges are neighbours there too.
std::optional<Integers> lying_order(const Shape& from, const Shape& to, const Integers& order) {
    const Integers before = long_axes(from);
    const Integers after = long_axes(to);
    const auto place = [&](std::size_t i) {
        return std::ranges::count_if(before,
                                     [&](std::int64_t d) { return order[d] < order[before[i]]; });
    };
    std::map<std::int64_t, Integers> groups;
    for (std::size_t i = 0, j = 0; i < before.size(); ++i) {
        Integers& group = groups[place(i)];
        for (std::int64_t taken = from[before[i]], given = 1; taken != given;) {
            if (given < taken) {
                given *= to[group.emplace_back(after[j++])];
            } else if (place(i + 1) == place(i) + 1) {
                taken *= from[before[++i]];
            } else {
                return {};
            }
        }
    }
    Integers lying;
    for (const auto& group : groups) {
        lying = concatenated(lying, group.second);
    }
    return lying;
}

Value sink_through_reshape(const Match& m) {
    const Node* transpose = m.node.kind == "reshape" ? m.in().source("transpose") : nullptr;
    if (transpose == nullptr || m.in().is_fixed()) {
        return {};
    }
    const Value x = Call{m.builder, *transpose}.in();
    const Integers order = order_of(*transpose);
    const Shape& shape = m.out().shape();
    Quantization quantization = m.out().quantization();
    if (shape == m.in().shape()) {
        quantization.axis = quantization.per_channel() ? order[quantization.axis] : 0;
        return relabelled(transposed(relabelled(x, quantization), order), m.out().quantization());
    }

    const std::optional<Integers> lying =
        x.count() != 0 ? lying_order(m.in().shape(), shape, order) : std::nullopt;
    if (!lying || quantization.per_channel()) {
        return {};
    }
    const Integers after = long_axes(shape);
    Integers moved = sequence(std::ssize(shape));
    for (std::size_t i = 0; i < after.size(); ++i) {
        moved[(*lying)[i]] = after[i];
    }
    const Attributes stored{{"shape", permuted(shape, inverse(moved))}};
    return transposed(apply("reshape", {x}, stored, Encoding(x.type(), quantization)), moved);
}

// The node's attributes for an input that is not transposed. `named` gets the axes that they name.
Attributes untransposed(const Node& node, const Integers& order, Integers& named) {
    using enum AttributeSpec::Type;
    Attributes attributes = node.attributes;
    for (const AttributeSpec& spec : node.op->attributes) {
        if (spec.type == Axis || spec.type == Axes) {
            Integers axes = named = node.attributes.integers(spec.name);
            std::ranges::transform(axes, axes.begin(), [&](std::int64_t d) { return order[d]; });
            attributes.set(spec.name, spec.type == Axis ? AttributeValue(axes[0]) : axes);
        } else if (spec.type == PerAxis) {
            const Integers given = node.attributes.integers(spec.name);
            Integers values(given.size());
            for (std::size_t i = 0; i < given.size(); ++i) {
                values[order[i / spec.count] * spec.count + i % spec.count] = given[i];
            }
            attributes.set(spec.name, values);
        }
    }
    return attributes;
}

// The order among the axes that a reduction leaves.
Integers without_axes(const Integers& order, const Integers& dropped) {
    Integers kept;
    for (std::int64_t d = 0; d < std::ssize(order); ++d) {
        if (std::ranges::count(dropped, d) == 0) {
            kept.push_back(order[d] - std::ranges::count_if(dropped, [&](std::int64_t gone) {
                               return order[gone] < order[d];
                           }));
        }
    }
    return kept;
}

// f(transpose(x), y) becomes transpose(f(x, inverse transpose(y))), where x is the operand that
// would cost most to move. `sunk` has the results of the new nodes, which must not sink back.
Value sink(const Match& m, std::unordered_set<TensorId>& sunk) {
    const Operator& op = *m.node.op;
    const auto is_transposed = [&](TensorId id) {
        return id != kNoTensor && Value(m.builder, id).source("transpose") != nullptr;
    };
    if (!op.has(kElementwise | kAlongAxes) || std::ranges::none_of(m.node.inputs, is_transposed) ||
        sunk.contains(m.out().id())) {
        return {};
    }
    Values inputs = m.builder.inputs_of(m.node);
    const std::span moving(inputs.data(), op.has(kElementwise | kJoins) ? inputs.size() : 1);
    const Value leader = std::ranges::max(moving, {}, [&](const Value& x) {
        return std::tuple(!x.is_fixed(), x.count(), is_transposed(x.id()));
    });
    const auto has_axes_of_its_own = [](const Value& x) { return x && x.rank() > 1; };
    if (!is_transposed(leader.id()) || leader.is_fixed() ||
        (m.out().rank() != leader.rank() && !op.has(kReduces)) ||
        std::ranges::any_of(std::span(inputs).subspan(moving.size()), has_axes_of_its_own)) {
        return {};
    }

    const Integers order = order_of(*leader.source());
    for (Value& x : moving) {
        if (x.rank() > 0) {
            const Shape full = concatenated(Shape(order.size() - x.rank(), 1), x.shape());
            x = transposed(reshaped(x, full), inverse(order));
        }
    }
    Integers named;
    Attributes attributes = untransposed(m.node, order, named);
    const Integers after = m.out().rank() < order.size() ? without_axes(order, named) : order;
    Encoding encoding = m.out().tensor().encoding();
    if (encoding.quantization.per_channel()) {
        encoding.quantization.axis = static_cast<std::int32_t>(after[encoding.quantization.axis]);
    }
    const Value result = apply(m.node.kind, inputs, std::move(attributes), encoding);
    sunk.insert(result.id());
    return transposed(result, after);
}

Value transpose_as_reshape(const Match& m) {
    if (m.node.kind != "transpose") {
        return {};
    }
    Integers order = order_of(m.node);
    std::erase_if(order, [&](std::int64_t d) { return m.in().shape()[d] == 1; });
    const Attributes shape{{"shape", m.out().shape()}};
    return std::ranges::is_sorted(order)
               ? apply("reshape", {m.in()}, shape, m.out().tensor().encoding())
               : Value();
}

}  // namespace

void cancel_transposes(Rewriter& rewriter) {
    std::unordered_set<TensorId> sunk;
    rewriter.run({
        {"merge transposes", merge_transposes},
        {"merge reshapes", merge_reshapes},
        {"sink through a reshape", sink_through_reshape},
        {"sink", [&](const Match& m) { return sink(m, sunk); }},
    });
    // Only now, since a transposition that moves nothing still tells its readers how to lie.
    rewriter.run(
        {{"transpose as reshape", transpose_as_reshape}, {"merge reshapes", merge_reshapes}});
}

}  // namespace npu::umd
