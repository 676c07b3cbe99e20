// SPDX-License-Identifier: MIT
// What the mapping of one of a framework's operators onto the graph's sees.
#pragma once

#include <algorithm>
#include <set>

#include "umd/graph/shapes.hpp"
#include "umd/import/tensors.hpp"

namespace npu::umd {

struct OperatorMapping {
    const SourceOperator& op;
    Tensors& tensors;
    Builder& builder = tensors.builder;
    std::int64_t opset = tensors.source.opset;
    Values replaced_inputs = {};  // read in place of the first of the operator's own
    // A mapper returns the first output, and leaves the others here, in order.
    Values further_outputs = {};
    mutable std::map<std::size_t, Tensor> decoded_outputs = {};

    bool has_input(std::size_t index) const;
    Value in(std::size_t index = 0) const;
    Value optional_in(std::size_t index) const { return has_input(index) ? in(index) : Value(); }
    Values all_inputs() const;
    const Shape& shape(std::size_t index = 0) const { return in(index).shape(); }

    // Whether the operator has this output and something reads it.
    bool has_output(std::size_t index) const;
    // The source's description of an output, or of one of the operator's intermediates.
    const Tensor& output(std::size_t index = 0) const;
    Tensor intermediate(std::size_t index) const;
    // Returns the first of them, if there is one.
    Value give(const Values& outputs);

    // An input that must be known at compile time.
    Value known(std::size_t index) const;
    // Its elements, kept within 2^40 so that sums of them cannot overflow.
    Integers values(std::size_t index) const;
    std::int64_t value(std::size_t index) const;
    // An attribute that stands for such an input.
    Integers values(std::string_view name) const;

    // Attributes. Integers are kept within int32, so that products of two cannot overflow.
    bool has(std::string_view name) const { return op.attributes.contains(name); }
    std::int64_t integer(std::string_view name, std::optional<std::int64_t> fallback = {}) const;
    bool flag(std::string_view name) const { return integer(name, 0) != 0; }
    Integers integers(std::string_view name, std::optional<Integers> fallback = {}) const;
    float real(std::string_view name, float fallback) const;
    std::string text(std::string_view name, std::string fallback) const;
    BodyIndex body(std::string_view name) const;
    // The attribute `axis`, as an axis of the first input.
    std::size_t axis(std::optional<std::int64_t> fallback = {}) const;

    template <typename T>
    T attribute(std::string_view name, std::optional<T> fallback = {}) const {
        const auto found = op.attributes.find(name);
        if (found == op.attributes.end()) {
            expect(fallback.has_value(), "its attribute '{}' is missing", name);
            return *fallback;
        }
        expect(std::holds_alternative<T>(found->second), "its attribute '{}' has the wrong type",
               name);
        return std::get<T>(found->second);
    }
};

using Map = std::function<Value(OperatorMapping&)>;

enum class FloatInputs { Alike, OfAnyTypes };

struct Mapper {
    std::string_view kind;
    Map map;
    // For ONNX: the attributes that it knows, between spaces. An operator with any other is
    // refused, since that may be one that changes the result.
    std::string_view attributes = {};
    FloatInputs floats = FloatInputs::Alike;
};
using Mappers = std::vector<Mapper>;

// All that the translator needs to know of a framework.
struct Dialect {
    std::map<std::string_view, Mapper> mappers;
    // Runs a mapper, with whatever checks all of them need.
    Value (*map)(const Mapper&, OperatorMapping&);
    // Gives a tensor its type from the framework's number, and its other fields the graph's form.
    void (*decode)(std::int64_t type, Tensor&);
    // What to do about these kinds of operator, which have no mapper. It may throw a better error.
    std::string (*advise)(const Source&, const std::set<std::string_view>& kinds);
    // Whether the mapper is right for inputs that have a count: it does not look at their extents.
    bool (*follows_counts)(const OperatorMapping&);
    // Whether a model is held to its tensors' ranks, types and data.
    bool describes_exactly;
};

// Whether a list between spaces has this word.
bool is_among(std::string_view word, std::string_view words);

std::map<std::string_view, Mapper> by_kind(std::initializer_list<Mappers> families);

}  // namespace npu::umd
