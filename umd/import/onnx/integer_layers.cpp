// SPDX-License-Identifier: MIT
#include "umd/import/onnx/integer_layers.hpp"

#include <algorithm>
#include <cmath>

#include "umd/common/error.hpp"
#include "umd/graph/elements.hpp"
#include "umd/graph/shapes.hpp"

namespace npu::umd::onnx {
namespace {

// More nodes than a layer's mapping puts between its ends. It bounds the recursion.
constexpr int kMaxDepth = 8;

// Thrown where a layer has to stay in floats.
[[noreturn]] void give_up() {
    fail(ErrorKind::Unsupported, "the layer has no integer form");
}

void need(bool condition) {
    if (!condition) {
        give_up();
    }
}

bool is_any_of(const Node& node, std::initializer_list<std::string_view> kinds) {
    return std::ranges::count(kinds, node.kind) != 0;
}

// Whether it only picks among its first input's values and zero, so commutes with quantizing.
bool only_moves(const Node& node) {
    return is_any_of(node, {"broadcast", "gather", "max_pool_2d", "reshape", "resize_nearest",
                            "slice", "transpose"}) ||
           (node.kind == "pad" && node.inputs.size() == 1);
}

// The device adds up 8-bit values in int32.
bool sum_fits(std::int64_t terms) {
    return terms < 1 << 23;
}

class Rebuilder {
public:
    Rebuilder(Builder& builder, DataType type, const Quantization& quantization)
        : builder_(builder), type_(type), quantization_(quantization) {}

    TensorId result(TensorId real, int depth, bool in_concat);

private:
    Node writer(TensorId real, int depth) const;
    TensorId again(const Node& node, DataType type, const Quantization& quantization);
    std::int32_t moved_axis(const Node& node, std::int32_t axis) const;
    TensorId operand(TensorId real, int depth);
    double scale_of(TensorId id) const { return builder_.tensor(id).quantization.scale(); }
    std::vector<double> bias_values(TensorId real) const;
    void quantize_product(Node& node);
    void quantize_function(Node& node);

    Builder& builder_;
    DataType type_;
    const Quantization& quantization_;
};

Node Rebuilder::writer(TensorId real, int depth) const {
    std::optional<Node> node = builder_.writer(real);
    need(node && depth < kMaxDepth);
    return std::move(*node);
}

TensorId Rebuilder::again(const Node& node, DataType type, const Quantization& quantization) {
    builder_.set_name(node.name);
    return builder_.add(node.kind, node.inputs, node.attributes, type, quantization);
}

// Where an axis of the node's input is in its output.
std::int32_t Rebuilder::moved_axis(const Node& node, std::int32_t axis) const {
    if (node.kind == "transpose") {
        const Integers order = node.attributes.integers("permutation");
        return static_cast<std::int32_t>(std::ranges::find(order, axis) - order.begin());
    }
    need(node.kind == "reshape");
    const Shape& from = builder_.tensor(node.inputs[0]).shape;
    const Shape& to = builder_.tensor(node.outputs[0]).shape;
    for (std::size_t d = 0; d < to.size(); ++d) {
        if (to[d] == from[axis] && dense_strides(to)[d] == dense_strides(from)[axis]) {
            return static_cast<std::int32_t>(d);
        }
    }
    give_up();
}

// The 8-bit tensor whose real values are exactly `real`.
TensorId Rebuilder::operand(TensorId real, int depth) {
    Node node = writer(real, depth);
    if (node.kind == "dequantize") {
        need(size_of(builder_.tensor(node.inputs[0]).type) == 1);
        return node.inputs[0];
    }
    need(only_moves(node));
    node.inputs[0] = operand(node.inputs[0], depth + 1);
    TensorInfo input = builder_.tensor(node.inputs[0]);
    if (input.quantization.per_channel()) {
        input.quantization.axis = moved_axis(node, input.quantization.axis);
    }
    return again(node, input.type, input.quantization);
}

std::vector<double> Rebuilder::bias_values(TensorId real) const {
    if (builder_.tensor(real).is_constant()) {
        const std::vector<float> values = real_values(builder_.tensor(real));
        return {values.begin(), values.end()};
    }
    const Node node = writer(real, 0);
    need(node.kind == "dequantize" && builder_.tensor(node.inputs[0]).is_constant());
    const Tensor& stored = builder_.tensor(node.inputs[0]);
    const Quantization& q = stored.quantization;
    need(!q.per_channel() || std::ssize(q.scales) == element_count(stored.shape));
    std::vector<double> values;
    for (const std::int64_t steps : integer_values(stored)) {
        const std::size_t channel = q.per_channel() ? values.size() : 0;
        values.push_back(static_cast<double>(steps - q.zero_points[channel]) * q.scale(channel));
    }
    return values;
}

// The device sums in int32, in steps of the input's scale times the weights'.
void Rebuilder::quantize_product(Node& node) {
    node.inputs[0] = operand(node.inputs[0], 0);
    node.inputs[1] = operand(node.inputs[1], 0);
    const TensorInfo weights = builder_.tensor(node.inputs[1]);
    const std::int64_t channels = builder_.tensor(node.outputs[0]).shape.back();
    const std::int64_t terms = node.kind == "batch_matmul"
                                   ? builder_.tensor(node.inputs[0]).shape.back()
                                   : element_count(weights.shape) / channels;
    const double room = 0x1p31 - 255.0 * 255.0 * static_cast<double>(terms);
    const std::vector<float>& scales = weights.quantization.scales;
    need(room > 0 && (scales.size() == 1 || std::ssize(scales) == channels));
    // Coarser sums could overflow when they are scaled, and a bias would round too far.
    need(scale_of(node.inputs[0]) * std::ranges::max(scales) <= quantization_.scale() / 2);
    if (node.inputs.size() < 3) {
        return;
    }
    Integers bias;
    for (const double real : bias_values(node.inputs[2])) {
        const double steps =
            std::round(real / scale_of(node.inputs[0]) / weights.quantization.scale(bias.size()));
        need(std::abs(steps) < room);
        bias.push_back(static_cast<std::int64_t>(steps));
    }
    node.inputs[2] =
        builder_.constant(DataType::Int32, {channels}, pack_integers(DataType::Int32, bias));
}

// The fixed-point forms keep within a step while an input's step is not far above the output's.
void Rebuilder::quantize_function(Node& node) {
    constexpr double kMaxRatio = 1024;
    double product = 1;
    for (TensorId& id : node.inputs) {
        id = operand(id, 0);
        product *= scale_of(id);
        need(scale_of(id) < kMaxRatio * quantization_.scale());
    }
    need(product < kMaxRatio * quantization_.scale());
    need(std::abs(node.attributes.real("alpha", 0)) <= 1);
}

TensorId Rebuilder::result(TensorId real, int depth, bool in_concat) {
    Node node = writer(real, depth);
    if (node.kind == "dequantize") {
        const Tensor& stored = builder_.tensor(node.inputs[0]);
        if (stored.type == type_ && stored.quantization == quantization_) {
            return node.inputs[0];
        }
        node.kind = "quantize";
        node.inputs[0] = real;
        quantize_function(node);
    } else if (only_moves(node) || node.kind == "clamp") {
        node.inputs[0] = result(node.inputs[0], depth + 1, in_concat);
    } else if (node.kind == "concat" && !in_concat) {
        for (TensorId& id : node.inputs) {
            id = result(id, depth + 1, true);
        }
    } else if (is_any_of(node,
                         {"batch_matmul", "conv_2d", "fully_connected", "transpose_conv_2d"})) {
        quantize_product(node);
    } else if (node.kind == "average_pool_2d") {
        need(sum_fits(element_count(node.attributes.integers("window"))));
        node.inputs[0] = operand(node.inputs[0], 0);
        need(builder_.tensor(node.inputs[0]).quantization == quantization_);
    } else {
        need(is_any_of(node,
                       {"add", "gelu", "leaky_relu", "logistic", "mean", "mul", "sub", "tanh"}));
        need(node.kind != "mean" || sum_fits(element_count(builder_.tensor(node.inputs[0]).shape) /
                                             element_count(builder_.tensor(real).shape)));
        quantize_function(node);
    }
    return again(node, type_, quantization_);
}

}  // namespace

std::optional<TensorId> computed_on_integers(Builder& builder, TensorId real, DataType type,
                                             const Quantization& quantization) {
    if (size_of(type) != 1 || quantization.per_channel()) {
        return {};
    }
    const std::string name = builder.name();
    std::optional<TensorId> result;
    try {
        result = Rebuilder(builder, type, quantization).result(real, 0, false);
    } catch (const Error&) {
        result.reset();
    }
    builder.set_name(name);
    return result;
}

}  // namespace npu::umd::onnx
