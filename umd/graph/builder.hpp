// SPDX-License-Identifier: MIT
// Grows a graph node by node, and works out the type and shape of each result. Every front end,
// every expansion and every rewrite rule adds its nodes here.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "umd/graph/graph.hpp"
#include "umd/graph/support.hpp"
#include "umd/graph/value.hpp"

namespace npu::umd {

class Builder {
public:
    // Nodes go to the graph's end. From now on, only the builder may add to the graph.
    explicit Builder(Graph& graph);
    Builder(const Builder&) = delete;
    Builder& operator=(const Builder&) = delete;

    Graph& graph() const { return graph_; }
    // What the nodes and tensors that follow are called.
    void set_name(std::string_view name) { name_ = name; }
    const std::string& name() const { return name_; }

    Value add_tensor(Tensor tensor);
    Value constant(DataType type, Shape shape, SharedBytes data);
    // Lists that were computed. A small file can ask for many, so their total size is limited.
    Value integers(const Integers& values, DataType type = DataType::Int64);
    Value reals(const std::vector<float>& values);

    // Adds a node, and gives its results. Each is encoded as `results` says, or else as follows
    // from the inputs. Throws if the shapes or the attributes are wrong. Whether the device can run
    // the node is left to the support check.
    Values add(std::string_view kind, const Values& inputs, Attributes attributes = {},
               const std::vector<Encoding>& results = {});
    // Adds a node just as it is given, with tensors that exist.
    void add_node(Node node);

    // Makes the value the graph's next output, by a copy if it must.
    Value add_output(const Value& value, std::string name, Strides strides = {});
    // Copies a value into a state or a variable.
    void store(const Value& value, const Value& state);
    // Adds a node whose result takes the place of its first input, which is one of those.
    void update(std::string_view kind, const Values& inputs, Attributes attributes = {});

    Values inputs_of(const Node& node);

    // A point in the building, for looking at what was added after it or for taking that back.
    struct Mark {
        std::size_t nodes;
        std::size_t tensors;
    };
    Mark mark() const { return {added_, graph_.tensors.size()}; }
    struct Run {
        Nodes::iterator first;
        Nodes::iterator last;

        Nodes::iterator begin() const { return first; }
        Nodes::iterator end() const { return last; }
        bool empty() const { return first == last; }
    };
    Run nodes_since(const Mark& mark) const;
    // Inputs and outputs cannot be taken back.
    void undo(const Mark& mark);

    // Ends the building. The nodes that nothing needs go, but for refusals.
    void finish();

    // Whether some values of the inputs would fail a run, such as an index out of range.
    bool may_fail() const;

protected:
    // What is known of a tensor's past.
    struct Origin {
        std::optional<Nodes::iterator> writer;
        bool is_fixed = false;
        std::optional<bool> is_known;  // once that has been asked
    };

    void note_writer(Nodes::iterator node);
    void insert(Node node);

    Graph& graph_;
    Nodes::iterator insertion_;    // new nodes go before this one
    std::vector<Origin> origins_;  // of each tensor
    bool is_expanding_ = false;    // if so, a composite's parts stand for themselves

private:
    friend class Value;

    Value table(DataType type, SharedBytes data);
    Values expand(Node node, const std::vector<Encoding>& results);
    bool fold(Node& node);
    bool evaluate(TensorId id);

    std::string name_;
    std::size_t added_ = 0;   // the nodes that went in before `insertion_`
    std::size_t nested_ = 0;  // the nodes in regions
    std::size_t table_bytes_ = 0;
};

// A node as an expansion or a rewrite rule sees it.
struct Call {
    Builder& builder;
    const Node& node;

    Value in(std::size_t index = 0) const {
        return {builder, index < node.inputs.size() ? node.inputs[index] : kNoTensor};
    }
    const Attributes& attributes() const { return node.attributes; }
};

}  // namespace npu::umd
