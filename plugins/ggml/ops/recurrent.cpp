// SPDX-License-Identifier: MIT
// State-space models and linear attention. A scan's result holds each token's output, and then the
// states that it leaves.
#include <algorithm>
#include <cmath>

#include "plugins/ggml/ops/ops.hpp"

namespace npu::ggml {
namespace {

Value flat(Builder& b, const Value& x) {
    return b.reshape(x, {count_of(x.shape)});
}

void finish_scan(Builder& b, const Value& outputs, const Value& state) {
    b.finish(b.join({flat(b, outputs), flat(b, state)}, 0));
}

// Takes a function that cuts [sequences, tokens, ...] to some tokens, and the state before those.
using Cut = std::function<Value(const Value&)>;
using Scan = std::function<Values(const Cut& cut, const Value& state)>;

// The result has room for the states after the last few tokens, the latest first, so that a
// speculation can be taken back. Those from before the first token are zeros.
void scan_with_snapshots(Builder& b, const ggml_tensor& node, const Shape& outputs, Value state,
                         const Scan& scan) {
    const std::int64_t tokens = outputs[1];
    const std::int64_t size = count_of(state.shape);
    const std::int64_t kept = (ggml_nelements(&node) - count_of(outputs)) / size;
    require(kept >= 1, "its result has no room for its state");
    Values parts;
    Values states;
    for (std::int64_t first = 0; first < tokens;) {
        const std::int64_t count = std::max<std::int64_t>(tokens - first - kept + 1, 1);
        const Values results =
            scan([&](const Value& x) { return b.slice(x, 1, first, count); }, state);
        parts.push_back(results[0]);
        state = results[1];
        states.insert(states.begin(), flat(b, state));
        first += count;
    }
    if (kept > tokens) {
        states.push_back(b.broadcast(b.constant(0.0F), {(kept - tokens) * size}));
    }
    finish_scan(b, b.join(parts, 1), b.join(states, 0));
}

// RWKV's operands have the tokens of all sequences along one axis.
class Sequences {
public:
    Sequences(Builder& b, const ggml_tensor& node, int state)
        : b_(b), node_(node), state_(*node.src[state]) {
        const std::int64_t count = state_.ne[1];
        const ggml_tensor& first = *node.src[0];
        shape_ = {count, first.ne[2] / count, first.ne[1], first.ne[0]};
    }

    Value source(int index) const { return b_.reshape(b_.read(*node_.src[index]), shape_); }
    Value state() const {
        return b_.reshape(b_.read(state_), {shape_[0], shape_[2], shape_[3], shape_[3]});
    }

private:
    Builder& b_;
    const ggml_tensor& node_;
    const ggml_tensor& state_;
    Shape shape_;
};

}  // namespace

void short_convolution(Builder& b, const ggml_tensor& node) {
    const ggml_tensor& taps = *node.src[1];
    const Value x = b.read(Layout::of(*node.src[0]).without(0));
    const Value weights = b.reshape(b.read(taps), {taps.ne[1], 1, taps.ne[0]});
    b.finish(b.transpose(b.compute("convolution", {x, weights}), {0, 2, 1}));
}

void selective_scan(Builder& b, const ggml_tensor& node) {
    const Value x = b.read(*node.src[1]);
    const Value steps = b.compute("softplus", {b.read(Layout::of(*node.src[2]).without(0))});
    const Value rates = b.read(Layout::of(*node.src[3]).without(0).without(0));
    const Value writes = b.read(*node.src[4]);
    const Value reads = b.read(*node.src[5]);
    const Value chosen = flat(b, b.read(*node.src[6]));
    scan_with_snapshots(b, node, x.shape, b.gather(b.read(*node.src[0]), 0, chosen),
                        [&](const Cut& cut, const Value& state) {
                            return b.results("selective_scan", {cut(x), cut(steps), rates,
                                                                cut(writes), cut(reads), state});
                        });
}

// The state decays, and then moves by beta towards giving the value for the key.
void gated_delta_net(Builder& b, const ggml_tensor& node) {
    const Value values = b.read(*node.src[2]);
    const Shape& shape = values.shape;
    const Shape state_shape{shape[0], shape[2], shape[3], shape[3]};
    require(shape_of(*node.src[5]) == state_shape, "its state has a form from an older ggml");
    // Heads repeat in turn, and neighbouring sequences share.
    const auto spread = [&](const ggml_tensor& tensor) {
        const Value x = b.read(Layout::of(tensor).split(2, tensor.ne[1]).split(0, 1));
        return b.reshape(b.broadcast(x, {tensor.ne[3], shape[0] / tensor.ne[3], shape[1],
                                         shape[2] / tensor.ne[1], tensor.ne[1], tensor.ne[0]}),
                         shape);
    };
    const Value queries = b.by("div", spread(*node.src[0]), std::sqrt(shape[3]));
    const Value keys = spread(*node.src[1]);
    const Value decays = b.compute("exp", {b.read(*node.src[3])});
    const Value writes = b.compute("mul", {keys, b.read(*node.src[4])});
    const Value reads = b.compute("neg", {b.compute("mul", {keys, decays})});
    scan_with_snapshots(
        b, node, shape, b.read(*node.src[5]), [&](const Cut& cut, const Value& state) {
            const Value key = cut(writes);
            return b.results("linear_recurrence",
                             {cut(queries), key, cut(values), cut(decays), state, cut(reads), key});
        });
}

// Gated linear attention and RWKV 6, whose states have a row for each element of the key. RWKV
// reads the state before a token, and gives that token a weight of its own.
void linear_attention(Builder& b, const ggml_tensor& node) {
    const bool is_rwkv = node.op == GGML_OP_RWKV_WKV6;
    const Sequences each(b, node, is_rwkv ? 5 : 4);
    const Value keys = each.source(0);
    const Value values = each.source(1);
    const Value queries =
        is_rwkv ? each.source(2) : b.by("mul", each.source(2), ggml_get_op_params_f32(&node, 0));
    const Shape swap{0, 1, 3, 2};
    Values results = b.results(
        "linear_recurrence",
        {queries, keys, values, each.source(is_rwkv ? 4 : 3), b.transpose(each.state(), swap)},
        {{"reads_first", std::int64_t{is_rwkv}}});
    if (is_rwkv) {
        const Value bonus = b.reshape(b.read(*node.src[3]), {keys.shape[2], keys.shape[3]});
        const Value weights =
            b.reduce("sum", b.compute("mul", {b.compute("mul", {queries, keys}), bonus}));
        results[0] = b.compute("add", {results[0], b.compute("mul", {values, weights})});
    }
    finish_scan(b, results[0], b.transpose(results[1], swap));
}

void rwkv7(Builder& b, const ggml_tensor& node) {
    const Sequences each(b, node, 6);
    const Values results = b.results(
        "linear_recurrence", {each.source(0), each.source(2), each.source(3), each.source(1),
                              each.state(), each.source(4), each.source(5)});
    finish_scan(b, results[0], results[1]);
}

}  // namespace npu::ggml
