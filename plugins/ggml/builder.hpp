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
#include <optional>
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
Shape dense_strides(const Shape& shape);

// A tensor of the NPU's graph.
struct Value {
    std::uint32_t id;
    npu_dtype type;
    Shape shape;
};
using Values = std::vector<Value>;

// Stands for an optional input that is left out.
Value absent();

// A strided block of a tensor's memory, or of a value's elements.
struct Layout {
    static Layout of(const ggml_tensor& tensor) { return of(tensor, type_of(tensor)); }
    // With elements of another type of the same size.
    static Layout of(const ggml_tensor& tensor, npu_dtype type);
    // Of an fp32 value.
    static Layout over(const Value& value);

    Layout sliced(std::size_t axis, std::int64_t begin, std::int64_t count) const;
    // The axis becomes two, the second of which has this extent.
    Layout split(std::size_t axis, std::int64_t inner) const;
    Layout without(std::size_t axis) const;  // whose extent is 1
    Layout transposed() const;               // in its last two axes

    std::int64_t element_bytes() const;

    const ggml_tensor* tensor;  // null for a value
    npu_dtype type;
    std::int64_t offset;  // in bytes, from the start of the tensor's root
    Shape shape;
    Shape strides;  // in elements
    std::optional<Value> value = {};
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
    void begin(const ggml_tensor& node);

    Value read(const Layout& layout);
    Value read(const ggml_tensor& tensor) { return read(Layout::of(tensor)); }
    Value constant(npu_dtype type, const Shape& shape, std::span<const std::byte> bytes);
    Value constant(float value);
    Value reals(const std::vector<float>& values, const Shape& shape);
    Value integers(const std::vector<std::int32_t>& values, const Shape& shape);
    // In int32: `first`, plus each index times its axis's stride.
    Value ramp(const Shape& shape, const Shape& strides, std::int64_t first = 0);

    // A node that computes in fp32, and one whose result has the type of its first input.
    Value compute(const char* kind, const Values& inputs, List<Attribute> attributes = {}) {
        return add(kind, inputs, attributes, NPU_DTYPE_FLOAT32);
    }
    Value move(const char* kind, const Values& inputs, List<Attribute> attributes = {}) {
        return add(kind, inputs, attributes, inputs[0].type);
    }
    // All of a node's results, in the types that it gives them.
    Values results(const char* kind, const Values& inputs, List<Attribute> attributes = {});
    // Of x and a number, which is int32 if x is, and otherwise fp32.
    Value by(const char* kind, const Value& x, double number);
    Value compare(const char* kind, const Value& x, const Value& y) {
        return add(kind, {x, y}, {}, NPU_DTYPE_BOOL);
    }
    Value select(const Value& condition, const Value& x, const Value& y) {
        return add("select", {condition, x, y}, {}, x.type);
    }
    // In fp32. The axis stays, with an extent of 1.
    Value reduce(const char* kind, const Value& x, std::int64_t axis = -1);
    Value gather(const Value& table, std::int64_t axis, const Value& indices) {
        return move("gather", {table, indices}, {{"axis", axis}});
    }
    // These add nothing if nothing would change.
    Value reshape(const Value& value, const Shape& shape);
    Value transpose(const Value& value, const Shape& permutation);
    Value slice(const Value& value, const Shape& begin, const Shape& shape);
    Value slice(const Value& value, std::size_t axis, std::int64_t begin, std::int64_t count);
    Value broadcast(const Value& value, const Shape& shape);
    Value join(const Values& parts, std::int64_t axis);
    Value cast(const Value& value, npu_dtype type);

    // Gives the ggml node its result: a value with its elements in order, in any shape.
    void finish(const Value& value) { finish(value, Layout::of(*node_)); }
    void finish(const Value& value, const Layout& place);
    // In place of that: a node that changes its first input, which is in memory.
    void update(const char* kind, const Values& inputs, List<Attribute> attributes);

    // Values that several nodes need are made once.
    const Values& shared(const std::string& key, const std::function<Values()>& make);

    Graph take_graph() { return std::move(graph_); }
    // In the order of a run's bindings.
    std::vector<Place> places() const;

private:
    bool in_memory(std::uint32_t root) const;
    Value view(const Value& whole, const Layout& layout);
    Value add(const char* kind, const Values& inputs, List<Attribute> attributes, npu_dtype type);

    const Split& split_;
    const std::set<std::uint32_t>& spilled_;
    const ggml_tensor* node_ = nullptr;
    std::optional<std::uint32_t> first_own_;  // the first value that a node for it gave
    Graph graph_;
    std::vector<Place> outputs_;
    std::vector<Place> states_;
    std::map<std::tuple<std::uint32_t, npu_dtype, std::int64_t, Shape, Shape>, Value> bound_;
    std::map<std::uint32_t, Value> private_;  // by root
    std::map<std::string, Values> shared_;
};

}  // namespace npu::ggml
