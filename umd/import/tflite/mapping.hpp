// SPDX-License-Identifier: MIT
// What the mapping of one TFLite operator onto graph nodes sees.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "umd/graph/shapes.hpp"
#include "umd/import/checks.hpp"
#include "umd/import/tflite/model.hpp"

namespace npu::umd::tflite {

// The graph so far, and which of its tensors each of the model's has become.
struct Translation {
    explicit Translation(const Model& source)
        : model(source), ids(source.tensors.size(), kNoTensor) {}

    const Tensor& source(std::int32_t index) const;
    // Inputs, constants and states join the graph when first asked for.
    TensorId value_of(std::int32_t index);

    const Model& model;
    std::vector<TensorId> ids;
    Graph graph;
};

class Mapping {
public:
    Mapping(Translation& translation, const SourceOperator& source, std::string name)
        : op(source), translation_(translation), name_(std::move(name)) {}

    const SourceOperator& op;

    const std::string& name() const { return name_; }
    // An option that is left out reads as 0, as it does in LiteRT.
    std::int64_t option(std::string_view option) const { return op.options.integer(option, 0); }

    bool has_input(std::size_t index) const;
    TensorId in(std::size_t index = 0);
    TensorId optional_in(std::size_t index) { return has_input(index) ? in(index) : kNoTensor; }
    std::vector<TensorId> all_inputs();
    // These are copies, since adding a node moves the graph's tensors.
    TensorInfo info(TensorId id) const { return translation_.graph.tensor(id); }
    Shape shape(std::size_t index = 0) { return info(in(index)).shape; }
    // The model's description of an output or of one of the operator's intermediates.
    const Tensor& output(std::size_t index = 0) const;
    const Tensor& intermediate(std::size_t index) const;

    // The values of an integer input that must be known at compile time, kept within int32.
    Integers values(std::size_t index);
    std::int64_t value(std::size_t index);

    TensorId constant(DataType type, Shape shape, const Integers& values);
    // Adds a node whose outputs are described as in `like`, but for their shapes.
    std::vector<TensorId> add(std::string kind, std::vector<TensorId> inputs, Attributes attributes,
                              const std::vector<TensorInfo>& like);
    // A step on the way, whose output has the type and quantization of its first input.
    TensorId step(std::string kind, std::vector<TensorId> inputs, Attributes attributes);
    // A step whose output is bool.
    TensorId test(std::string kind, std::vector<TensorId> inputs);
    // The same tensor, in a run that fails with the message unless all of the condition holds.
    TensorId checked(TensorId id, TensorId condition, std::string message);
    // The node that gives one of the operator's outputs.
    void finish(std::string kind, std::vector<TensorId> inputs, Attributes attributes = {},
                std::size_t index = 0);
    void define(TensorId id, std::size_t index = 0);

    // Makes a node's output the new value of a variable input.
    void update(std::size_t input, TensorId value);

    TensorId reshape(TensorId id, const Shape& shape);
    void finish_as(TensorId id, const Shape& shape, std::size_t index = 0);

    // `attributes`, with the bounds of the operator's fused activation.
    Attributes activated(Attributes attributes = {}) const;

private:
    Translation& translation_;
    std::string name_;
};

struct Mapper {
    std::string_view name;
    std::function<void(Mapping&)> map;
};

using Mappers = std::vector<Mapper>;

// One for each map_*.cpp.
Mappers elementwise_mappers();
Mappers layer_mappers();
Mappers layout_mappers();
Mappers slice_mappers();

}  // namespace npu::umd::tflite
