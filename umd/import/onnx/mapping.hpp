// SPDX-License-Identifier: MIT
// What the mapping of one ONNX node onto graph nodes sees.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "umd/graph/shapes.hpp"
#include "umd/import/checks.hpp"
#include "umd/import/onnx/constants.hpp"
#include "umd/import/onnx/value.hpp"

namespace npu::umd::onnx {

struct Mapping {
    const SourceNode& node;
    std::int64_t opset;
    Builder& builder;
    ConstantDecoder& decoder;
    const std::set<std::string_view>& read;  // the tensors that a node or the model's user reads
    std::vector<std::optional<Value>> inputs;
    // A mapper returns the first output, and leaves the others here, in order.
    Values further_outputs;

    bool has_input(std::size_t index) const { return index < inputs.size() && inputs[index]; }
    // Whether the node has this output and something reads it.
    bool has_output(std::size_t index) const;
    const Value& in(std::size_t index = 0) const;
    std::optional<Value> optional_in(std::size_t index) const;
    Values all_inputs() const;

    // An input that must be known at compile time.
    const Value& known(std::size_t index) const;
    // Its values, kept within 2^40 so that sums of them cannot overflow.
    Integers list(std::size_t index) const;
    std::int64_t number(std::size_t index) const;
    // For what older opsets have as an attribute and newer ones as an input.
    std::optional<Integers> setting(std::string_view name, std::size_t index) const;

    // Attributes. Integers are kept within int32, so that products of two cannot overflow.
    bool has(std::string_view name) const { return node.attributes.contains(name); }
    std::int64_t integer(std::string_view name, std::optional<std::int64_t> fallback = {}) const;
    bool flag(std::string_view name) const { return integer(name, 0) != 0; }
    Integers integers(std::string_view name, std::optional<Integers> fallback = {}) const;
    float real(std::string_view name, float fallback) const;
    std::string text(std::string_view name, std::string fallback) const;
    // The attribute `axis`, as an axis of the first input.
    std::size_t axis(std::optional<std::int64_t> fallback = {}) const;

    template <typename T>
    T attribute(std::string_view name, std::optional<T> fallback = {}) const {
        const auto found = node.attributes.find(name);
        if (found == node.attributes.end()) {
            expect(fallback.has_value(), "its attribute '{}' is missing", name);
            return *fallback;
        }
        expect(std::holds_alternative<T>(found->second), "its attribute '{}' has the wrong type",
               name);
        return std::get<T>(found->second);
    }
};

// Throws unless `operand` is a list of this length.
void expect_list(const Value& operand, std::int64_t length, std::string_view what);

// A float widened to fp32, so that a formula of several steps rounds to a 16-bit type only once.
Value widened(const Value& x);

enum class FloatInputs { Alike, OfAnyTypes };

struct Mapper {
    std::string_view type;
    Value (*map)(Mapping&);
    // Those that it knows, between spaces. A node with any other is refused, since it may be one
    // that changes the result.
    std::string_view attributes = {};
    FloatInputs floats = FloatInputs::Alike;
};

using Mappers = std::vector<Mapper>;

// One for each map_*.cpp.
Mappers activation_mappers();
Mappers arithmetic_mappers();
Mappers constant_mappers();
Mappers indexing_mappers();
Mappers layer_mappers();
Mappers layout_mappers();
Mappers normalization_mappers();
Mappers quantization_mappers();
Mappers reduction_mappers();
Mappers resize_mappers();

// What mappers in different files share.
Value logarithm(const Value& x);
Value convolution(const Mapping& m, const Value& x, const Value& weights,
                  const std::optional<Value>& bias);
Value matrix_product(const Value& a, const Value& b);

}  // namespace npu::umd::onnx
