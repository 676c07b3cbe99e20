// SPDX-License-Identifier: MIT
#include "umd/import/onnx/builder.hpp"

#include <algorithm>

#include "umd/common/error.hpp"
#include "umd/graph/evaluate.hpp"
#include "umd/graph/operator.hpp"
#include "umd/graph/shapes.hpp"

namespace npu::umd::onnx {
namespace {

// Larger constants are no shapes, and can wait for the compiler.
constexpr std::int64_t kMaxFoldedElements = 4096;
constexpr std::size_t kMaxTableBytes = 256 << 20;

bool is_arithmetic(std::string_view kind) {
    constexpr std::string_view kKinds[] = {
        "add", "batch_matmul", "div", "erf",     "exp",  "log", "logistic", "mean",
        "mul", "neg",          "pow", "softmax", "sqrt", "sub", "sum",      "tanh"};
    return std::ranges::count(kKinds, kind) != 0;
}

}  // namespace

std::optional<Node> Builder::writer(TensorId id) const {
    const std::optional<std::size_t> index = origins_[id].node;
    return index ? std::optional(graph_.nodes[*index]) : std::nullopt;
}

TensorId Builder::add_tensor(Tensor tensor) {
    const bool fixed = tensor.is_constant();
    const TensorId id = graph_.add_tensor(std::move(tensor));
    origins_.push_back({std::nullopt, fixed});
    return id;
}

TensorId Builder::constant(DataType type, Shape shape, SharedBytes data) {
    return add_tensor({{name_, TensorRole::Constant, type, std::move(shape)}, std::move(data)});
}

TensorId Builder::table(DataType type, SharedBytes data) {
    table_bytes_ += data.bytes.size();
    if (table_bytes_ > kMaxTableBytes) {
        fail(ErrorKind::Unsupported, "the model's tables of indices pass the limit of {} MiB",
             kMaxTableBytes >> 20);
    }
    const std::int64_t count = std::ssize(data.bytes) / size_of(type);
    return constant(type, {count}, std::move(data));
}

// Quantized weights must stay as they are, until it is known whether their layer runs on integers.
bool Builder::fold(const Node& node) {
    const bool cheap = node.kind == "reshape" ||
                       element_count(tensor(node.outputs[0]).shape) <= kMaxFoldedElements;
    return cheap && node.kind != "dequantize" && fold_to_constant(graph_, node);
}

// Like ONNX Runtime's CPU kernels, a chain of arithmetic on 16-bit floats rounds only at its end:
// each step gives fp32, and the casts that only the next step would read go unused.
TensorId Builder::add(std::string kind, std::vector<TensorId> inputs, Attributes attributes,
                      DataType type, Quantization quantization) {
    Node node{std::move(kind), name_, std::move(inputs), {}, std::move(attributes)};
    const bool picks_in_chain =
        node.kind == "select" &&
        std::ranges::any_of(node.inputs, [&](TensorId id) { return unrounded(id) != id; });
    if (!is_float(type) || !(is_arithmetic(node.kind) || picks_in_chain)) {
        return add_node(std::move(node), type, std::move(quantization));
    }
    for (TensorId& id : node.inputs) {
        id = unrounded(id);
        if (picks_in_chain && tensor(id).type == type && type != DataType::Float32) {
            id = add_node({"cast", name_, {id}}, DataType::Float32, {});
        }
    }
    const TensorId wide = add_node(std::move(node), DataType::Float32, {});
    if (type == DataType::Float32) {
        return wide;
    }
    const TensorId narrow = add_node({"cast", name_, {wide}}, type, {});
    origins_[narrow].unrounded = wide;
    return narrow;
}

TensorId Builder::add_node(Node node, DataType type, Quantization quantization) {
    const Shape shape = infer_shapes(graph_, node)[0];
    const TensorId id =
        add_tensor({{name_, TensorRole::Intermediate, type, shape, {}, std::move(quantization)}});
    node.outputs = {id};
    if (const Support support = check_support(graph_, node);
        support.placement != Placement::Device) {
        fail(ErrorKind::Unsupported, "it needs the operator {}, but {}", node.kind, support.reason);
    }
    if (element_count(shape) == 0) {
        graph_.tensor(id).role = TensorRole::Constant;
    }
    if (tensor(id).is_constant() || fold(node)) {
        origins_[id].fixed = true;
        return id;
    }
    origins_[id] = {graph_.nodes.size(),
                    std::ranges::all_of(node.inputs, [&](TensorId in) { return is_fixed(in); })};
    graph_.add_node(std::move(node));
    return id;
}

TensorId Builder::transpose(TensorId id, const Integers& permutation) {
    if (std::ranges::is_sorted(permutation)) {
        return id;
    }
    const std::pair key(id, permutation);
    if (const auto found = transposes_.find(key); found != transposes_.end()) {
        return found->second;
    }
    const TensorInfo input = tensor(id);
    Integers moved = permutation;
    std::erase_if(moved, [&](std::int64_t axis) { return input.shape[axis] == 1; });
    const TensorId result =
        std::ranges::is_sorted(moved)
            ? add("reshape", {id}, {{"shape", permuted(input.shape, permutation)}}, input.type)
            : add("transpose", {id}, {{"permutation", permutation}}, input.type);
    return transposes_[key] = result;
}

void Builder::add_refusal(const std::string& reason, std::vector<TensorId> outputs) {
    graph_.add_node({std::string(kRefusal), name_, {}, std::move(outputs), {{"reason", reason}}});
}

// A tensor that has another role already, such as an input or an earlier output, is copied.
void Builder::add_output(TensorId id, const std::string& name) {
    if (Tensor& own = graph_.tensor(id); own.role == TensorRole::Intermediate) {
        own.role = TensorRole::Output;
        own.name = name;
        graph_.outputs.push_back(id);
        return;
    }
    const TensorInfo source = tensor(id);
    const TensorId copy = add_tensor({{name, TensorRole::Output, source.type, source.shape}});
    graph_.add_node({"reshape", name_, {id}, {copy}, {{"shape", source.shape}}});
}

Graph Builder::finish() && {
    std::vector<bool> needed(graph_.tensors.size());
    for (const TensorId id : graph_.outputs) {
        needed[id] = true;
    }
    std::vector<Node> kept;
    for (std::size_t i = graph_.nodes.size(); i-- > 0;) {
        Node& node = graph_.nodes[i];
        if (node.kind == kRefusal || needed[node.outputs[0]]) {
            for (const TensorId id : node.inputs) {
                needed[id] = true;
            }
            kept.push_back(std::move(node));
        }
    }
    std::ranges::reverse(kept);
    graph_.nodes = std::move(kept);
    return std::move(graph_);
}

}  // namespace npu::umd::onnx
