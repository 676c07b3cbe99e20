// SPDX-License-Identifier: MIT
// What the translation of one ggml node works with.
//
// ggml's nodes read and write memory in order, through views that may overlap. So whatever is read
// from memory is bound as a state, whose value is the one at the node that reads it, and whatever
// is written there is an output.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <npu/npu.hpp>
#include <set>
#include <span>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

#include "plugins/ggml/split.hpp"

namespace npu::ggml {

// Outermost first, the reverse of ggml's order.
using Shape = std::vector<std::int64_t>;

// Thrown with the reason why a node cannot run on the device.
struct Unsupported : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// Thrown for a private result that is viewed in a way that only memory allows.
struct NeedsMemory {
    std::uint32_t root;
};

void require(bool holds, const char* otherwise);
npu_dtype type_of(const ggml_tensor& tensor);
Shape shape_of(const ggml_tensor& tensor);
std::int64_t count_of(const Shape& shape);

// A strided block of a tensor's memory.
struct Layout {
    static Layout of(const ggml_tensor& tensor);

    Layout sliced(std::size_t axis, std::int64_t begin, std::int64_t count) const;
    // The axis becomes two, the second of which has this extent.
    Layout split(std::size_t axis, std::int64_t inner) const;
    Layout without(std::size_t axis) const;  // whose extent is 1
    Layout transposed() const;               // in its last two axes

    const ggml_tensor* tensor;
    npu_dtype type;
    std::int64_t offset;  // in bytes, from the start of the tensor's root
    Shape shape;
    Shape strides;  // in elements
};

// A tensor of the NPU's graph.
struct Value {
    std::uint32_t id;
    npu_dtype type;
    Shape shape;
};

// A node of the NPU's graph, and the shape of its output.
struct Operation {
    const char* kind;
    std::vector<Value> inputs;
    Shape shape;
    std::vector<Attribute> attributes = {};
};

// Where a run binds one of the program's tensors.
struct Place {
    std::uint32_t root;
    std::int64_t offset;
};

class Builder {
public:
    // The roots in `spilled` go to memory although they are private.
    Builder(const Split& split, const std::set<std::uint32_t>& spilled)
        : split_(split), spilled_(spilled) {}

    const Split& split() const { return split_; }
    // Names the nodes that follow after this one.
    void begin(const ggml_tensor& node) { node_ = &node; }

    Value read(const Layout& layout);
    Value read(const ggml_tensor& tensor) { return read(Layout::of(tensor)); }
    Value constant(npu_dtype type, const Shape& shape, std::span<const std::byte> bytes);
    Value constant(float value);

    Value add(const Operation& operation, npu_dtype type = NPU_DTYPE_FLOAT32);
    // An element-wise operator, whose inputs broadcast.
    Value apply(const char* kind, const std::vector<Value>& inputs);
    // These add nothing if nothing would change.
    Value reshape(const Value& value, const Shape& shape);
    Value transpose(const Value& value, const Shape& permutation);
    Value slice(const Value& value, const Shape& begin, const Shape& shape);
    Value cast(const Value& value, npu_dtype type);

    // Gives the ggml node its result, which has its elements in order, in any shape.
    void finish(const Operation& operation);
    // In place of that: an operation that changes its first input, which is in memory.
    void update(const Operation& operation) { emit(operation, operation.inputs[0].id); }

    // Values that several nodes need are made once.
    const std::vector<Value>& shared(const std::string& key,
                                     const std::function<std::vector<Value>()>& make);

    Graph take_graph() { return std::move(graph_); }
    // In the order of a run's bindings.
    std::vector<Place> places() const;

private:
    bool in_memory(std::uint32_t root) const;
    Value view(const Value& whole, const Layout& layout);
    void emit(const Operation& operation, std::uint32_t output);

    const Split& split_;
    const std::set<std::uint32_t>& spilled_;
    const ggml_tensor* node_ = nullptr;
    Graph graph_;
    std::vector<Place> outputs_;
    std::vector<Place> states_;
    std::map<std::tuple<std::uint32_t, std::int64_t, Shape, Shape>, Value> bound_;
    std::map<std::uint32_t, Value> private_;  // by root
    std::map<std::string, std::vector<Value>> shared_;
};

// The operation of `Builder::apply`.
Operation elementwise(const char* kind, const std::vector<Value>& inputs);
Operation concatenation(const std::vector<Value>& parts, std::size_t axis);

}  // namespace npu::ggml
