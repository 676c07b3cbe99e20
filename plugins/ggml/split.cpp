// SPDX-License-Identifier: MIT
#include "plugins/ggml/split.hpp"

#include <algorithm>
#include <span>

#include "plugins/kit/buckets.hpp"

namespace npu::ggml {
namespace {

constexpr kit::Buckets kBuckets{.least_step = 64, .per_doubling = 4};

template <typename T>
void append(std::string& text, const T& value) {
    text.append(reinterpret_cast<const char*>(&value), sizeof value);
}

Horizon horizon_of(const ggml_tensor& mask) {
    constexpr ggml_fp16_t kMinusInfinity = 0xfc00;
    const std::int64_t length = mask.ne[0];
    const std::int64_t band = Horizon::band_rows(mask.ne[1]);
    Horizon horizon{
        std::vector((mask.ne[1] + band - 1) / band, std::min(kBuckets.least_step, length))};
    for (std::int64_t row = 0; row < ggml_nrows(&mask); ++row) {
        const ggml_fp16_t* values = static_cast<const ggml_fp16_t*>(mask.data) + row * length;
        std::int64_t& keys = horizon.keys[row % mask.ne[1] / band];
        std::int64_t end = length;
        while (end > keys && values[end - 1] == kMinusInfinity) {
            --end;
        }
        keys = std::min(kBuckets.round_up(end), length);
    }
    return horizon;
}

}  // namespace

std::int64_t Horizon::band_rows(std::int64_t queries) {
    return kBuckets.step(queries);
}

Split::Split(const ggml_cgraph& graph) {
    for (const ggml_tensor* node : std::span(graph.nodes, graph.n_nodes)) {
        if ((node->flags & GGML_TENSOR_FLAG_COMPUTE) != 0 && !ggml_op_is_empty(node->op) &&
            !ggml_is_empty(node)) {
            add_node(*node);
        }
    }
    for (const ggml_tensor* node : nodes_) {
        const ggml_tensor* mask = node->op == GGML_OP_FLASH_ATTN_EXT ? node->src[3] : nullptr;
        if (mask != nullptr && mask->op == GGML_OP_NONE && !root(*mask).rewritten &&
            horizon(*mask) == nullptr) {
            masks_.emplace_back(mask, Horizon{});
        }
    }
    // Only ggml's scheduler numbers its graphs. Any other caller may look at any result.
    if (graph.uid != 0) {
        find_private_results(graph);
    }
}

Split::Split(const ggml_tensor& node) {
    add_node(node);
}

void Split::add_node(const ggml_tensor& node) {
    nodes_.push_back(&node);
    append(structure_, node.op);
    append(structure_, node.op_params);
    for (const ggml_tensor* source : node.src) {
        append(structure_, source != nullptr);
        if (source != nullptr) {
            add_operand(*source);
        }
    }
    add_operand(node);
    roots_[root_index(node)].rewritten |= node.view_src != nullptr;
}

void Split::add_operand(const ggml_tensor& tensor) {
    const auto [entry, is_new] = indices_.try_emplace(&root_of(tensor), roots_.size());
    if (is_new) {
        roots_.push_back({entry->first});
    }
    append(structure_, entry->second);
    append(structure_, tensor.view_src != nullptr);
    append(structure_, tensor.view_offs);
    append(structure_, tensor.type);
    append(structure_, tensor.ne);
    append(structure_, tensor.nb);
}

void Split::find_private_results(const ggml_cgraph& graph) {
    for (const ggml_tensor* node : nodes_) {
        Root& result = roots_[root_index(*node)];
        result.in_memory = result.rewritten || ggml_is_quantized(node->type);
    }
    std::unordered_map<const ggml_tensor*, std::int32_t> uses_here;
    for (const ggml_tensor* node : std::span(graph.nodes, graph.n_nodes)) {
        for (const ggml_tensor* source : node->src) {
            if (source != nullptr && source != node) {
                ++uses_here[source];
            }
        }
    }
    for (int i = 0; i < graph.n_nodes; ++i) {
        const ggml_tensor* node = graph.nodes[i];
        const std::int32_t uses = ggml_node_get_use_count(&graph, i);
        const auto found = indices_.find(&root_of(*node));
        if (found != indices_.end() && (uses == 0 || uses != uses_here[node] ||
                                        (node->flags & GGML_TENSOR_FLAG_OUTPUT) != 0)) {
            roots_[found->second].in_memory = true;
        }
    }
}

bool Split::measure_masks() {
    bool changed = false;
    for (auto& [mask, known] : masks_) {
        Horizon now = horizon_of(*mask);
        changed = changed || now != known;
        known = std::move(now);
    }
    return changed;
}

const Horizon* Split::horizon(const ggml_tensor& mask) const {
    for (const auto& [known, horizon] : masks_) {
        if (known == &mask) {
            return &horizon;
        }
    }
    return nullptr;
}

std::string Split::signature() const {
    std::string text;
    for (const auto& [mask, horizon] : masks_) {
        for (const std::int64_t keys : horizon.keys) {
            append(text, keys);
        }
    }
    for (const Root& each : roots_) {
        append(text, each.in_memory);
    }
    return text + structure_;
}

}  // namespace npu::ggml
