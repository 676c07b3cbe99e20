// SPDX-License-Identifier: MIT
#include "umd/compiler/passes/rewriter.hpp"

#include <algorithm>

#include "umd/common/error.hpp"

namespace npu::umd {

namespace {

Graph& flattened(Graph& graph) {
    graph.inline_regions();
    graph.remove_dead_nodes();
    return graph;
}

}  // namespace

const Node* Match::sole_source(const Value& value) const {
    const bool is_private = value.tensor().role == TensorRole::Intermediate;
    return is_private && rewriter.readers_of(value) == 1 ? value.source() : nullptr;
}

Value Match::fused(const Node& other, const Values& inputs, Attributes attributes) const {
    builder.set_name(other.name == node.name ? node.name : other.name + " + " + node.name);
    return apply(other.kind, inputs, std::move(attributes), out().tensor().encoding());
}

Rewriter::Rewriter(Graph& graph)
    : Builder(flattened(graph)),
      readers_(graph.tensors.size()),
      replacements_(graph.tensors.size(), kNoTensor) {
    is_expanding_ = true;
    for (const Node& node : graph.nodes) {
        count_reads(node);
    }
    visit([&] { return cursor_->op->expand != nullptr && expand_node(); });
}

void Rewriter::run(const std::vector<Rule>& rules) {
    visit([&] {
        return cursor_->outputs.size() == 1 &&
               std::ranges::any_of(rules, [&](const Rule& rule) { return try_rule(rule); });
    });
}

void Rewriter::visit(const std::function<bool()>& replaces_node) {
    for (cursor_ = graph_.nodes.begin(); cursor_ != graph_.nodes.end();) {
        for (TensorId& id : cursor_->inputs) {
            while (id != kNoTensor && replacements_[id] != kNoTensor) {
                id = replacements_[id];
            }
        }
        insertion_ = cursor_;
        set_name(cursor_->name);
        const bool controls = cursor_->op->has(kControls);
        stretch_ += controls ? 1 : 0;
        if (controls || !replaces_node()) {
            ++cursor_;
        }
    }
}

bool Rewriter::try_rule(const Rule& rule) {
    const Mark start = mark();
    const Match match{{*this, *cursor_}, *this};
    Value result;
    try {
        result = rule.apply(match);
    } catch (const Error&) {
        result = {};
    }
    const auto runs = [&](const Node& node) {
        return check_completed(graph_, node).placement == Placement::Device;
    };
    if (!result || !std::ranges::all_of(nodes_since(start), runs)) {
        undo(start);
        set_name(cursor_->name);
        return false;
    }
    if (result.shape() != match.out().shape() || result.type() != match.out().type() ||
        result.quantization() != match.out().quantization()) {
        fail(ErrorKind::Internal, "the rule {} changed the result of node {}", rule.name,
             cursor_->name);
    }
    replace({result}, start);
    return true;
}

bool Rewriter::expand_node() {
    const Mark start = mark();
    std::vector<Encoding> encodings;
    for (const TensorId id : cursor_->outputs) {
        encodings.push_back(graph_.tensor(id).encoding());
    }
    replace(add(cursor_->kind, inputs_of(*cursor_), cursor_->attributes, encodings), start);
    return true;
}

void Rewriter::replace(const Values& results, const Mark& start) {
    const Nodes::iterator old = cursor_;
    readers_.resize(graph_.tensors.size());
    replacements_.resize(graph_.tensors.size(), kNoTensor);
    for (std::size_t i = 0; i < results.size(); ++i) {
        const TensorId from = old->outputs[i];
        const TensorId to = results[i].id();
        origins_[from] = {};
        if (graph_.tensor(from).role == TensorRole::Intermediate) {
            replacements_[from] = to;
            readers_[to] += std::exchange(readers_[from], 0);
        } else if (results.size() == 1 && !nodes_since(start).empty() &&
                   std::prev(old)->outputs == std::vector{to}) {
            std::prev(old)->outputs[0] = from;
            origins_[to] = {};
            note_writer(std::prev(old));
        } else {
            store(results[i], {*this, from});
        }
    }

    std::vector<TensorId> made;
    for (const Node& node : nodes_since(start)) {
        count_reads(node);
        made.insert(made.end(), node.outputs.begin(), node.outputs.end());
    }
    cursor_ = nodes_since(start).begin();
    old->outputs.clear();
    erase(old);
    for (const TensorId id : made) {
        if (const auto writer = origins_[id].writer; writer && is_dead(**writer)) {
            erase(*writer);
        }
    }
}

void Rewriter::count_reads(const Node& node) {
    for (const TensorId id : node.inputs) {
        if (id != kNoTensor) {
            ++readers_[id];
        }
    }
}

bool Rewriter::is_dead(const Node& node) const {
    return !node.op->has(kControls) && std::ranges::all_of(node.outputs, [&](TensorId id) {
        return readers_[id] == 0 && graph_.tensor(id).role == TensorRole::Intermediate;
    });
}

// With the nodes that only it needed.
void Rewriter::erase(Nodes::iterator node) {
    for (std::vector pending{node}; !pending.empty();) {
        const Nodes::iterator dead = pending.back();
        pending.pop_back();
        for (const TensorId id : dead->inputs) {
            if (id != kNoTensor && --readers_[id] == 0 && origins_[id].writer &&
                is_dead(**origins_[id].writer)) {
                pending.push_back(*origins_[id].writer);
            }
        }
        for (const TensorId id : dead->outputs) {
            origins_[id].writer.reset();
        }
        cursor_ = dead == cursor_ ? std::next(cursor_) : cursor_;
        graph_.nodes.erase(dead);
    }
}

}  // namespace npu::umd
