// SPDX-License-Identifier: MIT
#include "umd/import/tflite/mapping.hpp"

#include <algorithm>
#include <limits>

#include "umd/graph/elements.hpp"
#include "umd/graph/evaluate.hpp"
#include "umd/graph/operator.hpp"

namespace npu::umd::tflite {
namespace {

// More values than any shape, padding or list of sizes has.
constexpr std::int64_t kMaxKnownValues = 1 << 16;

// Whether later operators may need this tensor's values to know their shapes.
bool may_be_a_shape(const Tensor& tensor) {
    return (tensor.type == DataType::Int32 || tensor.type == DataType::Int64) &&
           element_count(tensor.shape) <= 4 * static_cast<std::int64_t>(kMaxRank);
}

}  // namespace

const Tensor& Translation::source(std::int32_t index) const {
    const SourceTensor& entry = model.tensors[index];
    if (!entry.problem.empty()) {
        fail(ErrorKind::Unsupported, "tensor '{}' {}, which is not supported", entry.tensor.name,
             entry.problem);
    }
    return entry.tensor;
}

TensorId Translation::value_of(std::int32_t index) {
    if (ids[index] == kNoTensor) {
        Tensor tensor = source(index);
        if (tensor.role == TensorRole::Intermediate) {
            expect(element_count(tensor.shape) == 0,
                   "tensor '{}' has no value: it is no input, has no data, and no earlier operator "
                   "writes it",
                   tensor.name);
            tensor.role = TensorRole::Constant;
        }
        ids[index] = graph.add_tensor(std::move(tensor));
    }
    return ids[index];
}

bool Mapping::has_input(std::size_t index) const {
    return index < op.inputs.size() && op.inputs[index] != kNoTensor;
}

TensorId Mapping::in(std::size_t index) {
    expect(has_input(index), "its input {} is missing", index);
    return translation_.value_of(op.inputs[index]);
}

std::vector<TensorId> Mapping::all_inputs() {
    std::vector<TensorId> ids{in(0)};
    while (ids.size() < op.inputs.size()) {
        ids.push_back(in(ids.size()));
    }
    return ids;
}

const Tensor& Mapping::output(std::size_t index) const {
    expect(index < op.outputs.size(), "its output {} is missing", index);
    return translation_.source(op.outputs[index]);
}

const Tensor& Mapping::intermediate(std::size_t index) const {
    expect(index < op.intermediates.size(), "its intermediate tensor {} is missing", index);
    return translation_.source(op.intermediates[index]);
}

Integers Mapping::values(std::size_t index) {
    const Tensor& tensor = translation_.graph.tensor(in(index));
    if (!tensor.is_constant()) {
        fail(ErrorKind::Unsupported,
             "its input '{}' is computed at run time, but decides a shape, and shapes are static",
             tensor.name);
    }
    expect(!is_float(tensor.type) && element_count(tensor.shape) <= kMaxKnownValues,
           "its input '{}' is not a short list of integers", tensor.name);
    Integers result = integer_values(tensor);
    for (std::int64_t& entry : result) {
        entry = std::clamp<std::int64_t>(entry, std::numeric_limits<std::int32_t>::min(),
                                         std::numeric_limits<std::int32_t>::max());
    }
    return result;
}

std::int64_t Mapping::value(std::size_t index) {
    const Integers all = values(index);
    expect(all.size() == 1, "its input {} has {} values in place of one", index, all.size());
    return all[0];
}

TensorId Mapping::constant(DataType type, Shape shape, const Integers& values) {
    return translation_.graph.add_tensor(
        {{name_, TensorRole::Constant, type, std::move(shape)}, pack_integers(type, values)});
}

std::vector<TensorId> Mapping::add(std::string kind, std::vector<TensorId> inputs,
                                   Attributes attributes, const std::vector<TensorInfo>& like) {
    Graph& graph = translation_.graph;
    Node node{std::move(kind), name_, std::move(inputs), {}, std::move(attributes)};
    const std::vector<Shape> shapes = infer_shapes(graph, node);
    for (std::size_t i = 0; i < shapes.size(); ++i) {
        node.outputs.push_back(graph.add_tensor({{like[i].name,
                                                  TensorRole::Intermediate,
                                                  like[i].type,
                                                  shapes[i],
                                                  {},
                                                  like[i].quantization}}));
    }
    std::vector<TensorId> outputs = node.outputs;
    const bool known = may_be_a_shape(graph.tensor(outputs[0])) &&
                       check_support(graph, node).placement == Placement::Device &&
                       fold_to_constant(graph, node);
    if (!known) {
        graph.add_node(std::move(node));
    }
    return outputs;
}

TensorId Mapping::step(std::string kind, std::vector<TensorId> inputs, Attributes attributes) {
    TensorInfo like = info(inputs[0]);
    like.name = name_;
    if (like.quantization.per_channel()) {
        refuse_if(kind != "transpose", "an input that has a scale for each channel");
        const Integers order = attributes.integers("permutation");
        like.quantization.axis = static_cast<std::int32_t>(
            std::ranges::find(order, like.quantization.axis) - order.begin());
    }
    return add(std::move(kind), std::move(inputs), std::move(attributes), {like})[0];
}

TensorId Mapping::test(std::string kind, std::vector<TensorId> inputs) {
    return add(std::move(kind), std::move(inputs), {},
               {{.name = name_, .type = DataType::Bool}})[0];
}

TensorId Mapping::checked(TensorId id, TensorId condition, std::string message) {
    return step("require", {id, condition}, {{"message", std::move(message)}});
}

void Mapping::finish(std::string kind, std::vector<TensorId> inputs, Attributes attributes,
                     std::size_t index) {
    define(add(std::move(kind), std::move(inputs), std::move(attributes), {output(index)})[0],
           index);
}

void Mapping::define(TensorId id, std::size_t index) {
    const Tensor& declared = output(index);
    TensorId& slot = translation_.ids[op.outputs[index]];
    expect(slot == kNoTensor, "it writes tensor '{}', which already has a value", declared.name);
    slot = id;
}

void Mapping::update(std::size_t input, TensorId value) {
    const TensorId state = in(input);
    expect(info(state).role == TensorRole::State, "its input '{}' is not a variable",
           info(state).name);
    translation_.graph.add_node(
        {"reshape", name_, {value}, {state}, {{"shape", info(state).shape}}});
}

TensorId Mapping::reshape(TensorId id, const Shape& shape) {
    return info(id).shape == shape ? id : step("reshape", {id}, {{"shape", shape}});
}

void Mapping::finish_as(TensorId id, const Shape& shape, std::size_t index) {
    finish("reshape", {id}, {{"shape", shape}}, index);
}

Attributes Mapping::activated(Attributes attributes) const {
    enum Activation { kNone, kRelu, kReluN1To1, kRelu6 };
    const std::int64_t activation = option("fused_activation_function");
    refuse_if(activation > kRelu6, "a fused activation other than a ReLU");
    // LiteRT clamps to the finite numbers even without an activation.
    if (output().type == DataType::Float32) {
        attributes.set("min", double{std::numeric_limits<float>::lowest()});
        attributes.set("max", double{std::numeric_limits<float>::max()});
    }
    if (activation != kNone) {
        attributes.set("min", activation == kReluN1To1 ? -1.0 : 0.0);
    }
    if (activation == kReluN1To1 || activation == kRelu6) {
        attributes.set("max", activation == kRelu6 ? 6.0 : 1.0);
    }
    return attributes;
}

}  // namespace npu::umd::tflite
