// SPDX-License-Identifier: MIT
#include "umd/graph/evaluate.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <optional>

#include "umd/graph/elements.hpp"
#include "umd/graph/operators/common.hpp"

namespace npu::umd {
namespace {

using Folded = std::optional<SharedBytes>;

// The elements at origin + position . strides, for each position of `shape` in row-major order.
SharedBytes pick(const Tensor& source, std::int64_t origin, const Shape& shape,
                 const Strides& strides) {
    const std::int64_t size = size_of(source.type);
    std::vector<std::byte> bytes(element_count(shape) * size);
    Shape position(shape.size());
    for (std::size_t at = 0; at < bytes.size(); at += size) {
        std::memcpy(&bytes[at], &source.data.bytes[origin * size], size);
        for (std::size_t d = shape.size(); d-- > 0;) {
            if (++position[d] < shape[d]) {
                origin += strides[d];
                break;
            }
            origin -= strides[d] * (shape[d] - 1);
            position[d] = 0;
        }
    }
    return SharedBytes::own(std::move(bytes));
}

Tensor broadcast_to(Tensor source, const Shape& shape) {
    Strides strides = dense_strides(source.shape);
    for (std::size_t d = 0; d < strides.size(); ++d) {
        strides[d] = source.shape[d] == 1 ? 0 : strides[d];
    }
    strides.insert(strides.begin(), shape.size() - strides.size(), 0);
    source.data = pick(source, 0, shape, strides);
    source.shape = shape;
    return source;
}

SharedBytes slice(const NodeView& view) {
    const Shape& shape = view.output().shape;
    const Integers begin = view.attributes().integers("begin", Integers(shape.size(), 0));
    const Integers steps = view.attributes().integers("steps", Integers(shape.size(), 1));
    Strides strides = dense_strides(view.input().shape);
    const std::int64_t origin =
        std::inner_product(begin.begin(), begin.end(), strides.begin(), std::int64_t{0});
    for (std::size_t d = 0; d < shape.size(); ++d) {
        strides[d] *= shape[d] > 1 ? steps[d] : 0;
    }
    return pick(view.input(), origin, shape, strides);
}

Folded concat(const NodeView& view) {
    const Tensor& output = view.output();
    if (!all_tensors(view,
                     [&](const Tensor& t) { return t.quantization == output.quantization; })) {
        return {};
    }
    const std::size_t axis = resolve_axis(view.attributes().integer("axis"), output.shape.size());
    const std::int64_t rows = element_count(dimensions(output.shape, 0, axis));
    std::vector<std::byte> bytes;
    for (std::int64_t row = 0; row < rows; ++row) {
        for (const TensorId id : view.node.inputs) {
            const auto part = view.graph.tensor(id).data.bytes;
            const auto run = part.subspan(row * (part.size() / rows), part.size() / rows);
            bytes.insert(bytes.end(), run.begin(), run.end());
        }
    }
    return SharedBytes::own(std::move(bytes));
}

Folded gather(const NodeView& view) {
    const Tensor& table = view.input(0);
    if (resolve_axis(view.attributes().integer("axis", 0), table.shape.size()) != 0) {
        return {};
    }
    const std::size_t row_bytes = table.data.bytes.size() / table.shape[0];
    std::vector<std::byte> bytes;
    for (const std::int64_t index : integer_values(view.input(1))) {
        if (index < 0 || index >= table.shape[0]) {
            return {};
        }
        const auto row = table.data.bytes.subspan(index * row_bytes, row_bytes);
        bytes.insert(bytes.end(), row.begin(), row.end());
    }
    return SharedBytes::own(std::move(bytes));
}

Folded convert(const NodeView& view) {
    Tensor input = view.input();
    if (view.node.kind == "cast") {
        input.quantization = {};
    }
    if (is_real(view.output())) {
        return pack_reals(view.output().type, real_values(input));
    }
    if (!is_real(input)) {
        return pack_integers(view.output().type, integer_values(input));
    }
    const IntegerRange range = range_of(view.output().type);
    const bool saturates = view.attributes().flag("saturate");
    Integers values;
    for (const float value : real_values(input)) {
        if (view.output().type == DataType::Bool || !(std::abs(value) < 0x1p62F)) {
            return {};
        }
        const auto whole = static_cast<std::int64_t>(value);
        values.push_back(saturates ? std::clamp(whole, range.min, range.max) : whole);
    }
    return pack_integers(view.output().type, values);
}

std::optional<float> apply(std::string_view kind, float a, float b) {
    if (kind == "add" || kind == "sub") {
        return kind == "add" ? a + b : a - b;
    }
    if (kind == "mul" || kind == "div") {
        return kind == "mul" ? a * b : a / b;
    }
    if (kind == "sqrt" || kind == "rsqrt") {
        return kind == "sqrt" ? std::sqrt(a) : 1 / std::sqrt(a);
    }
    if (kind == "floor" || kind == "ceil") {
        return kind == "floor" ? std::floor(a) : std::ceil(a);
    }
    return {};
}

std::optional<std::int64_t> apply(std::string_view kind, std::int64_t a, std::int64_t b) {
    if (kind == "minimum" || kind == "maximum") {
        return kind == "minimum" ? std::min(a, b) : std::max(a, b);
    }
    if (kind == "equal" || kind == "not_equal") {
        return (a == b) == (kind == "equal");
    }
    if (kind == "less" || kind == "less_equal") {
        return kind == "less" ? a < b : a <= b;
    }
    if (kind == "logical_and" || kind == "logical_or" || kind == "logical_not") {
        return kind == "logical_not" ? a == 0 : kind == "logical_and" ? a & b : a | b;
    }
    // The rest only for small values, where no width of integer wraps differently from another.
    constexpr std::int64_t kLimit = std::int64_t{1} << 31;
    if (std::min(a, b) <= -kLimit || std::max(a, b) >= kLimit) {
        return {};
    }
    if (kind == "add" || kind == "sub") {
        return kind == "add" ? a + b : a - b;
    }
    if (kind == "mul") {
        return a * b;
    }
    if (kind == "neg" || kind == "abs") {
        return kind == "neg" ? -a : std::abs(a);
    }
    if (b > 0 && (kind == "div" || kind == "floor_div" || kind == "floor_mod")) {
        const std::int64_t remainder = (a % b + b) % b;
        return kind == "div" ? a / b : kind == "floor_mod" ? remainder : (a - remainder) / b;
    }
    return {};
}

template <typename T>
bool combine(std::string_view kind, std::vector<T>& a, const std::vector<T>& b) {
    for (std::size_t i = 0; i < a.size(); ++i) {
        const std::optional<T> value = apply(kind, a[i], b[i]);
        if (!value) {
            return false;
        }
        a[i] = *value;
    }
    return true;
}

Folded arithmetic(const NodeView& view) {
    const Tensor& output = view.output();
    const Attributes& attributes = view.attributes();
    if (!is_real(output) && (attributes.has("min") || attributes.has("max"))) {
        return {};
    }
    const Tensor a = broadcast_to(view.input(0), output.shape);
    const Tensor b = broadcast_to(view.input(view.node.inputs.size() - 1), output.shape);
    const bool is_test = output.type == DataType::Bool && !is_real(a) && !a.quantization.present();
    if (all_real(view)) {
        std::vector<float> values = real_values(a);
        if (combine(view.node.kind, values, real_values(b))) {
            const auto low = static_cast<float>(attributes.real("min", -HUGE_VAL));
            const auto high = static_cast<float>(attributes.real("max", HUGE_VAL));
            for (float& value : values) {
                value = std::clamp(value, low, high);
            }
            return pack_reals(output.type, values);
        }
    } else if (is_test || (all_plain_integer(view) && size_of(output.type) >= 4)) {
        Integers values = integer_values(a);
        if (combine(view.node.kind, values, integer_values(b))) {
            return pack_integers(output.type, values);
        }
    }
    return {};
}

SharedBytes select(const NodeView& view) {
    const Tensor& output = view.output();
    const Integers conditions = integer_values(broadcast_to(view.input(0), output.shape));
    const Tensor sides[] = {broadcast_to(view.input(2), output.shape),
                            broadcast_to(view.input(1), output.shape)};
    const std::int64_t size = size_of(output.type);
    std::vector<std::byte> bytes(output.byte_size());
    for (std::size_t i = 0; i < conditions.size(); ++i) {
        std::memcpy(&bytes[i * size], &sides[conditions[i]].data.bytes[i * size], size);
    }
    return SharedBytes::own(std::move(bytes));
}

Folded product(const NodeView& view) {
    if (!all_plain_integer(view) || element_count(view.output().shape) != 1) {
        return {};
    }
    std::uint64_t result = 1;
    for (const std::int64_t factor : integer_values(view.input())) {
        result *= static_cast<std::uint64_t>(factor);
    }
    return pack_integers(view.output().type, Integers{static_cast<std::int64_t>(result)});
}

Folded evaluate(const NodeView& view) {
    const std::string& kind = view.node.kind;
    if (kind == "reshape") {
        return view.input().data;
    }
    if (kind == "broadcast") {
        return broadcast_to(view.input(), view.output().shape).data;
    }
    if (kind == "transpose") {
        const Integers order = view.attributes().integers("permutation");
        return pick(view.input(), 0, view.output().shape,
                    permuted(dense_strides(view.input().shape), order));
    }
    if (kind == "slice") {
        return slice(view);
    }
    if (kind == "concat") {
        return concat(view);
    }
    if (kind == "gather") {
        return gather(view);
    }
    if (kind == "cast" || kind == "dequantize") {
        return convert(view);
    }
    if (kind == "select") {
        return select(view);
    }
    if (kind == "product") {
        return product(view);
    }
    constexpr std::string_view kArithmetic[] = {
        "add",     "sub",       "mul",   "div",        "floor_div",   "floor_mod",  "minimum",
        "maximum", "sqrt",      "rsqrt", "floor",      "ceil",        "neg",        "abs",
        "equal",   "not_equal", "less",  "less_equal", "logical_and", "logical_or", "logical_not"};
    return std::ranges::count(kArithmetic, kind) != 0 ? arithmetic(view) : Folded{};
}

}  // namespace

bool fold_to_constant(Graph& graph, const Node& node) {
    Tensor& output = graph.tensor(node.outputs[0]);
    if (node.outputs.size() != 1 || output.role != TensorRole::Intermediate ||
        output.byte_size() == 0) {
        return false;
    }
    std::int64_t largest_input = 0;
    for (const TensorId id : node.inputs) {
        if (id == kNoTensor || !graph.tensor(id).is_constant()) {
            return false;
        }
        largest_input = std::max(largest_input, element_count(graph.tensor(id).shape));
    }
    // A broadcast is cheaper to do on the device than to store.
    if (element_count(output.shape) > std::max<std::int64_t>(largest_input, 4096)) {
        return false;
    }
    Folded data = evaluate({graph, node});
    if (data) {
        output.role = TensorRole::Constant;
        output.data = std::move(*data);
    }
    return data.has_value();
}

}  // namespace npu::umd
