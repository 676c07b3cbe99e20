// SPDX-License-Identifier: MIT
// Common subexpressions. A node that reads a state or writes memory has none.
#include <algorithm>
#include <bit>
#include <unordered_map>

#include "umd/compiler/passes/passes.hpp"

namespace npu::umd {

namespace {

// Front ends make a constant for each number that they meet, so small ones count by their content.
constexpr std::size_t kMaxComparedBytes = 64;

bool is_small_constant(const Tensor& tensor) {
    return tensor.is_constant() && tensor.data.bytes.size() <= kMaxComparedBytes;
}

template <typename Range>
std::size_t hash_of(const Range& items) {
    const auto bytes = std::as_bytes(std::span(items));
    return std::hash<std::string_view>()(
        {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

std::size_t hash_of(const NodeView& view) {
    std::size_t hash = std::hash<const void*>()(view.node.op);
    const auto add = [&](std::size_t part) { hash = hash * 1'000'003 + part; };
    for (std::size_t i = 0; i < view.node.inputs.size(); ++i) {
        const bool by_content = view.has_input(i) && is_small_constant(view.input(i));
        add(by_content ? hash_of(view.input(i).data.bytes) : view.node.inputs[i]);
    }
    for (const auto& [name, value] : view.attributes().values()) {
        std::visit(
            [&]<typename T>(const T& held) {
                if constexpr (std::is_arithmetic_v<T>) {
                    add(std::bit_cast<std::uint64_t>(held));
                } else {
                    add(hash_of(held));
                }
            },
            value);
    }
    add(hash_of(view.output().quantization.scales));
    return hash;
}

bool are_alike(const Tensor& a, const Tensor& b) {
    return a.type == b.type && a.shape == b.shape && a.quantization == b.quantization;
}

// Reals count by their bits, since 0.0 and -0.0 can give different results.
bool is_same_attribute(const Attributes::Map::value_type& a, const Attributes::Map::value_type& b) {
    const auto* x = std::get_if<double>(&a.second);
    const auto* y = std::get_if<double>(&b.second);
    return a.first == b.first &&
           (x != nullptr && y != nullptr
                ? std::bit_cast<std::uint64_t>(*x) == std::bit_cast<std::uint64_t>(*y)
                : a.second == b.second);
}

bool are_equal(const Graph& graph, const Node& a, const Node& b) {
    const auto is_same_input = [&](TensorId x, TensorId y) {
        return x == y ||
               (x != kNoTensor && y != kNoTensor && is_small_constant(graph.tensor(x)) &&
                graph.tensor(y).is_constant() && are_alike(graph.tensor(x), graph.tensor(y)) &&
                std::ranges::equal(graph.tensor(x).data.bytes, graph.tensor(y).data.bytes));
    };
    return a.op == b.op && std::ranges::equal(a.inputs, b.inputs, is_same_input) &&
           std::ranges::equal(a.attributes.values(), b.attributes.values(), is_same_attribute) &&
           are_alike(graph.tensor(a.outputs[0]), graph.tensor(b.outputs[0]));
}

}  // namespace

void merge_duplicates(Rewriter& rewriter) {
    // By the hash of its node, and with the stretch that it is in.
    std::unordered_map<std::size_t, std::pair<Value, std::size_t>> latest;
    const auto reuse = [&](const Match& m) {
        const NodeView view{m.builder.graph(), m.node};
        if (view.reads_state() || view.writes_memory()) {
            return Value();
        }
        auto& [earlier, stretch] = latest[hash_of(view)];
        const Node* source = earlier && stretch == rewriter.stretch() ? earlier.source() : nullptr;
        if (source != nullptr && are_equal(view.graph, *source, m.node)) {
            return earlier;
        }
        earlier = m.out();
        stretch = rewriter.stretch();
        return Value();
    };
    rewriter.run({{"reuse an equal node", reuse}});
}

}  // namespace npu::umd
