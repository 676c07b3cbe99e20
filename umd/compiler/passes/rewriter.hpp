// SPDX-License-Identifier: MIT
// The one driver of all passes. It offers each node in turn to a list of rules, then the nodes that
// a rule has made, until none applies.
//
// A rule changes nothing. It builds a value that equals the node's result, and the driver puts that
// in the node's place, if the device can run it, and drops what is no longer read. So each write to
// memory stays where it was. Each read of a state does too, since Value::source() hides the nodes
// that read one. No rule need think about aliasing.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "umd/graph/builder.hpp"
#include "umd/graph/operator.hpp"

namespace npu::umd {

class Rewriter;

// The node that a rule is offered. It has one result.
struct Match : Call {
    Value out() const { return {builder, node.outputs[0]}; }
    // The value's source, if nothing else reads it, so that it would go with this node.
    const Node* sole_source(const Value& value) const;
    // A node like `other`, with this node's result. Layers that fuse keep both their names.
    Value fused(const Node& other, const Values& inputs, Attributes attributes) const;

    const Rewriter& rewriter;
};

struct Rule {
    std::string_view name;
    // Gives no value, or throws, if it does not apply.
    std::function<Value(const Match&)> apply;
};

class Rewriter : public Builder {
public:
    // The nodes are supported and complete. Composite ones are replaced by their parts at once.
    explicit Rewriter(Graph& graph);

    void run(const std::vector<Rule>& rules);

    int readers_of(const Value& value) const { return readers_[value.id()]; }
    // Rises at the edge of each block, across which one value cannot stand for another.
    std::size_t stretch() const { return stretch_; }

private:
    void visit(const std::function<bool()>& replaces_node);
    bool try_rule(const Rule& rule);
    bool expand_node();
    void replace(const Values& results, const Mark& start);
    void count_reads(const Node& node);
    bool is_dead(const Node& node) const;
    void erase(Nodes::iterator node);

    Nodes::iterator cursor_;
    std::size_t stretch_ = 0;
    std::vector<int> readers_;            // of each tensor
    std::vector<TensorId> replacements_;  // for the nodes after the cursor, or kNoTensor
};

}  // namespace npu::umd
