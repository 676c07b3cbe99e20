// SPDX-License-Identifier: MIT
#include "umd/graph/builder.hpp"

#include <algorithm>
#include <utility>

#include "umd/common/error.hpp"
#include "umd/graph/elements.hpp"
#include "umd/graph/kernel/library.hpp"
#include "umd/graph/operator.hpp"
#include "umd/graph/shapes.hpp"

namespace npu::umd {

namespace {

constexpr std::size_t kMaxTableBytes = 256 << 20;

// Where the axis that has a scale for each index is in the node's result.
std::int32_t moved_axis(const NodeView& view, const Shape& to) {
    const Shape& from = view.input().shape;
    const std::int32_t axis = view.input().quantization.axis;
    if (view.attributes().has("permutation")) {
        return static_cast<std::int32_t>(inverse(view.attributes().integers("permutation"))[axis]);
    }
    for (std::size_t d = 0; view.node.kind == "reshape" && d < to.size(); ++d) {
        if (to[d] == from[axis] && dense_strides(to)[d] == dense_strides(from)[axis]) {
            return static_cast<std::int32_t>(d);
        }
    }
    fail(ErrorKind::Unsupported,
         "it is not supported with an input that has a scale for each channel");
}

Encoding default_encoding(const NodeView& view, std::size_t index, const Shape& shape) {
    const Operator& op = *view.node.op;
    if (op.kernel != nullptr) {
        return output_encoding(view, index);
    }
    if (op.has(kGivesBool | kGivesIndex | kGivesFloat)) {
        return op.has(kGivesBool)    ? DataType::Bool
               : op.has(kGivesIndex) ? DataType::Int64
                                     : DataType::Float32;
    }
    Encoding encoding = view.input(op.has(kGivesSecond) ? 1 : index).encoding();
    if (encoding.quantization.per_channel()) {
        encoding.quantization.axis = moved_axis(view, shape);
    }
    return encoding;
}

Node copy_of(const Value& value, TensorId destination, const std::string& name) {
    return {"reshape", name, {value.id()}, {destination}, {{"shape", value.shape()}}};
}

}  // namespace

Builder::Builder(Graph& graph)
    : graph_(graph), insertion_(graph.nodes.end()), origins_(graph.tensors.size()) {
    for (std::size_t id = 0; id < origins_.size(); ++id) {
        origins_[id].is_fixed = graph.tensors[id].is_constant();
    }
    for (auto node = graph.nodes.begin(); node != graph.nodes.end(); ++node) {
        note_writer(node);
    }
}

Value Builder::add_tensor(Tensor tensor) {
    const TensorId id = graph_.add_tensor(std::move(tensor));
    origins_.push_back({.is_fixed = graph_.tensor(id).is_constant()});
    return {*this, id};
}

Value Builder::constant(DataType type, Shape shape, SharedBytes data) {
    return add_tensor({{name_, TensorRole::Constant, type, std::move(shape)}, std::move(data)});
}

Value Builder::table(DataType type, SharedBytes data) {
    table_bytes_ += data.bytes.size();
    if (table_bytes_ > kMaxTableBytes) {
        fail(ErrorKind::Unsupported, "the model's tables of indices pass the limit of {} MiB",
             kMaxTableBytes >> 20);
    }
    const std::int64_t count = std::ssize(data.bytes) / size_of(type);
    return constant(type, {count}, std::move(data));
}

Value Builder::integers(const Integers& values, DataType type) {
    return table(type, pack_integers(type, values));
}

Value Builder::reals(const std::vector<float>& values) {
    return table(DataType::Float32, pack_reals(DataType::Float32, values));
}

Values Builder::inputs_of(const Node& node) {
    Values values;
    for (const TensorId id : node.inputs) {
        values.emplace_back(*this, id);
    }
    return values;
}

// Only its first writer counts for a tensor, so origins have no cycle, whatever a caller has added.
void Builder::note_writer(Nodes::iterator node) {
    const bool is_fixed = !node->inputs.empty() && std::ranges::all_of(node->inputs, [&](auto id) {
        return id == kNoTensor || origins_[id].is_fixed;
    });
    for (const TensorId id : node->outputs) {
        const TensorRole role = graph_.tensor(id).role;
        if ((role == TensorRole::Intermediate || role == TensorRole::Output) &&
            !origins_[id].writer) {
            origins_[id] = {node, is_fixed};
        }
    }
}

void Builder::insert(Node node) {
    if (insertion_ == graph_.nodes.end() && graph_.nodes.size() + nested_ >= kMaxNodes) {
        fail(ErrorKind::Unsupported, "the graph has more nodes than the limit of {}", kMaxNodes);
    }
    if (node.name.empty()) {
        node.name = fmt::format("{} #{}", node.kind, graph_.nodes.size());
    }
    node.op = node.op != nullptr ? node.op : &operator_of(graph_, node.kind);
    note_writer(graph_.nodes.insert(insertion_, std::move(node)));
    ++added_;
}

void Builder::add_node(Node node) {
    graph_.add_node(std::move(node));
    note_writer(std::prev(graph_.nodes.end()));
    ++added_;
}

Values Builder::add(std::string_view kind, const Values& inputs, Attributes attributes,
                    const std::vector<Encoding>& results) {
    Node node{std::string(kind), name_, {}, {}, std::move(attributes)};
    for (const Value& input : inputs) {
        node.inputs.push_back(input.id());
    }
    complete(graph_, node);
    if (node.op->expand != nullptr) {
        return expand(std::move(node), results);
    }

    const NodeView view{graph_, node};
    Values outputs;
    for (Shape& shape : node.op->infer(view)) {
        const std::size_t i = outputs.size();
        Encoding as = i < results.size() ? results[i] : default_encoding(view, i, shape);
        outputs.push_back(add_tensor({{name_, TensorRole::Intermediate, as.type, std::move(shape),
                                       Strides(), std::move(as.quantization)}}));
        node.outputs.push_back(outputs.back().id());
    }
    if (outputs.size() == 1 && outputs[0].count() == 0 && !node.op->has(kChecksNonzero) &&
        check_completed(graph_, node).placement == Placement::Device) {
        graph_.tensor(outputs[0].id()).role = TensorRole::Constant;
        origins_[outputs[0].id()].is_fixed = true;
    } else {
        insert(std::move(node));
    }
    return outputs;
}

Values Builder::expand(Node node, const std::vector<Encoding>& results) {
    const Mark start = mark();
    const bool is_outermost = !std::exchange(is_expanding_, true);
    Values values;
    try {
        const NodeView view{graph_, node};
        values = node.op->expand({*this, node},
                                 results.empty() ? default_encoding(view, 0, {}) : results[0]);
        for (std::size_t i = 0; i < std::min(values.size(), results.size()); ++i) {
            values[i] = relabelled(cast(values[i], results[i].type), results[i].quantization);
        }
    } catch (const Error&) {
        is_expanding_ = !is_outermost;
        undo(start);
        throw;
    }
    is_expanding_ = !is_outermost;

    // A node stands for its parts only where it has results of its own to compute at run time.
    const auto is_own = [&](const Value& value) {
        return value.id() >= static_cast<TensorId>(start.tensors) && !value.is_fixed();
    };
    if (is_outermost && std::ranges::all_of(values, is_own)) {
        node.region.splice(node.region.end(), graph_.nodes, nodes_since(start).begin(), insertion_);
        nested_ += node.region.size();
        added_ = start.nodes;
        for (const Value& value : values) {
            node.outputs.push_back(value.id());
            origins_[value.id()] = {};
        }
        insert(std::move(node));
    }
    return values;
}

Builder::Run Builder::nodes_since(const Mark& mark) const {
    return {std::prev(insertion_, static_cast<std::ptrdiff_t>(added_ - mark.nodes)), insertion_};
}

void Builder::undo(const Mark& mark) {
    graph_.nodes.erase(nodes_since(mark).begin(), insertion_);
    added_ = mark.nodes;
    graph_.tensors.resize(mark.tensors);
    origins_.resize(mark.tensors);
    std::erase_if(graph_.states, [&](TensorId id) { return id >= std::ssize(graph_.tensors); });
}

// Among states, a write to memory must come where it was asked for: after every read so far.
Value Builder::add_output(const Value& value, std::string name, Strides strides) {
    const Node* last = graph_.nodes.empty() ? nullptr : &graph_.nodes.back();
    last = last != nullptr && !last->region.empty() ? &last->region.back() : last;
    const bool is_latest = last != nullptr && std::ranges::count(last->outputs, value.id()) != 0;

    Tensor output{{std::move(name), TensorRole::Output, value.type(), value.shape(),
                   std::move(strides), value.quantization()}};
    if (value.tensor().role != TensorRole::Intermediate || !(is_latest || graph_.states.empty())) {
        const Value copy = add_tensor(std::move(output));
        insert(copy_of(value, copy.id(), name_));
        return copy;
    }
    output.validate();
    static_cast<TensorInfo&>(graph_.tensor(value.id())) = output;
    graph_.outputs.push_back(value.id());
    return value;
}

void Builder::store(const Value& value, const Value& state) {
    insert(copy_of(reshaped(value, state.shape()), state.id(), name_));
}

void Builder::update(std::string_view kind, const Values& inputs, Attributes attributes) {
    Node node{std::string(kind), name_, {}, {inputs[0].id()}, std::move(attributes)};
    std::ranges::transform(inputs, std::back_inserter(node.inputs), &Value::id);
    complete(graph_, node);
    node.op->infer({graph_, node});
    insert(std::move(node));
}

bool Builder::fold(Node& node) {
    const NodeView view{graph_, node};
    if (!node.op->fold || settle(graph_, node).placement != Placement::Device) {
        return false;
    }
    // A broadcast is cheaper to do on the device than to store.
    std::int64_t most = 4096;
    for (const TensorId id : node.inputs) {
        if (id == kNoTensor || !origins_[id].is_known.value_or(graph_.tensor(id).is_constant())) {
            return false;
        }
        most = std::max(most, element_count(graph_.tensor(id).shape));
    }
    const std::int64_t count = element_count(view.output().shape);
    const Folded data = count > 0 && count <= most ? node.op->fold(view) : Folded();
    graph_.tensor(node.outputs[0]).data = data.value_or(SharedBytes());
    return data.has_value();
}

// Without recursion, since a model may have any length of chain.
bool Builder::evaluate(TensorId id) {
    const auto is_open = [&](TensorId each) {
        return each != kNoTensor && origins_[each].is_fixed && origins_[each].writer &&
               !origins_[each].is_known.has_value();
    };
    for (std::vector<TensorId> pending{id}; !pending.empty();) {
        if (!is_open(pending.back())) {
            pending.pop_back();
            continue;
        }
        Origin& origin = origins_[pending.back()];
        Node& node = **origin.writer;
        const std::size_t waiting = pending.size();
        std::ranges::copy_if(node.inputs, std::back_inserter(pending), is_open);
        if (pending.size() == waiting) {
            origin.is_known = fold(node);
        }
    }
    return origins_[id].is_known.value_or(graph_.tensor(id).is_constant());
}

void Builder::finish() {
    graph_.remove_dead_nodes([](const Node& node) { return node.kind == kRefusal; });
}

bool Builder::may_fail() const {
    Graph flat = graph_;
    flat.inline_regions();
    flat.remove_dead_nodes();
    Builder builder(flat);
    return std::ranges::any_of(flat.nodes, [&](const Node& node) {
        if (node.kind.starts_with(kUserKernel) ||
            (node.kind == "loop" && !node.attributes.has("count"))) {
            return true;
        }
        const Value checked = Call{builder, node}.in(1);
        if (!checked || !node.op->has(kChecksIndices | kChecksNonzero) ||
            is_float(checked.type())) {
            return false;
        }
        return node.op->has(kChecksIndices)
                   ? !checked.is_fixed()
                   : !checked.is_known() || std::ranges::count(checked.integers(), 0) != 0;
    });
}

}  // namespace npu::umd
