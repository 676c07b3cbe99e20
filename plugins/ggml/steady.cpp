// SPDX-License-Identifier: MIT
#include "plugins/ggml/steady.hpp"

#include <algorithm>
#include <stdexcept>

#include "plugins/kit/buckets.hpp"

namespace npu::ggml {
namespace {

constexpr kit::Buckets kKeyCounts{.least_step = 64, .per_doubling = 4};
constexpr int kKeys = 1, kValues = 2, kMask = 3, kSinks = 4;

// It outlasts the graph, so all of it holds zeros or what earlier graphs stored.
bool is_in_cache(const ggml_tensor& tensor) {
    const ggml_tensor* root = tensor.view_src;
    return root != nullptr && root->op == GGML_OP_NONE && !ggml_is_quantized(root->type) &&
           root->buffer->usage != GGML_BACKEND_BUFFER_USAGE_COMPUTE;
}

bool only_stores(const ggml_cgraph& graph, int index) {
    const ggml_tensor& node = *graph.nodes[index];
    return node.op == GGML_OP_CPY && is_in_cache(node) &&
           ggml_node_get_use_count(&graph, index) == 0;
}

// The input that the mask is, or is a cast of. Else null.
const ggml_tensor* written_mask(const ggml_tensor& mask) {
    const bool is_cast = mask.op == GGML_OP_CPY && mask.view_src == nullptr;
    const ggml_tensor* input = is_cast ? mask.src[0] : &mask;
    const bool suits = input->op == GGML_OP_NONE && mask.type == GGML_TYPE_F16 &&
                       (input->type == GGML_TYPE_F16 || input->type == GGML_TYPE_F32) &&
                       ggml_is_contiguous(input) && ggml_are_same_shape(input, &mask);
    return suits ? input : nullptr;
}

bool can_lengthen(const ggml_tensor& node) {
    if (node.op != GGML_OP_FLASH_ATTN_EXT || node.src[kMask] == nullptr ||
        node.src[kSinks + 1] != nullptr) {
        return false;
    }
    const std::int64_t keys = node.src[kKeys]->ne[1];
    const auto has_room = [&](const ggml_tensor& rows) {
        const std::size_t more = (kKeyCounts.round_up(keys) - keys) * rows.nb[1];
        return is_in_cache(rows) &&
               rows.view_offs + ggml_nbytes(&rows) + more <= ggml_nbytes(rows.view_src);
    };
    return keys % kKeyCounts.least_step != 0 && node.src[kMask]->ne[0] == keys &&
           written_mask(*node.src[kMask]) != nullptr && has_room(*node.src[kKeys]) &&
           has_room(*node.src[kValues]);
}

}  // namespace

// Only ggml's scheduler numbers its graphs, and counts the uses of their nodes.
bool SteadyGraph::helps(const ggml_cgraph& graph) {
    for (int i = 0; graph.uid != 0 && i < graph.n_nodes; ++i) {
        if (only_stores(graph, i) || can_lengthen(*graph.nodes[i])) {
            return true;
        }
    }
    return false;
}

SteadyGraph::SteadyGraph(const ggml_cgraph& graph, ggml_backend_buffer_type_t memory)
    : graph_(graph) {
    copy_nodes(graph);
    for (int i = 0; i < graph_.n_nodes; ++i) {
        ggml_tensor& node = *nodes_[i];
        if (only_stores(graph_, i)) {
            // As a tensor of its own, it is bound wherever it lies.
            node.view_src = nullptr;
            node.view_offs = 0;
            node.src[1] = &node;
        } else if (can_lengthen(node)) {
            lengthen(node, memory);
        }
    }
    // The cast of a replaced mask has no use left but its own, since it is its second source.
    for (int i = 0; i < graph_.n_nodes; ++i) {
        ggml_tensor& node = *nodes_[i];
        if (masks_.contains(&node) && ggml_node_get_use_count(&graph_, i) == 1 &&
            (node.flags & GGML_TENSOR_FLAG_OUTPUT) == 0) {
            node.op = GGML_OP_NONE;
        }
    }
}

void SteadyGraph::copy_nodes(const ggml_cgraph& graph) {
    const std::size_t slots = 2 * static_cast<std::size_t>(graph.n_nodes) + 1;
    slots_.resize(slots);
    slots_taken_.resize(ggml_bitset_size(slots));
    uses_.resize(slots);
    graph_.visited_hash_set = {slots, slots_taken_.data(), slots_.data()};
    graph_.use_counts = uses_.data();

    std::unordered_map<const ggml_tensor*, ggml_tensor*> copies;
    const auto redirect = [&](ggml_tensor*& tensor) {
        if (const auto found = copies.find(tensor); found != copies.end()) {
            tensor = found->second;
        }
    };
    for (int i = 0; i < graph.n_nodes; ++i) {
        ggml_tensor& copy = tensors_.emplace_back(*graph.nodes[i]);
        copies.emplace(graph.nodes[i], &copy);
        std::ranges::for_each(copy.src, redirect);
        redirect(copy.view_src);
        nodes_.push_back(&copy);
        uses_[ggml_hash_insert(&graph_.visited_hash_set, &copy)] =
            ggml_node_get_use_count(&graph, i);
    }
    graph_.nodes = nodes_.data();
}

void SteadyGraph::lengthen(ggml_tensor& attention, ggml_backend_buffer_type_t memory) {
    const std::int64_t keys = kKeyCounts.round_up(attention.src[kKeys]->ne[1]);
    for (const int source : {kKeys, kValues}) {
        ggml_tensor& rows = tensors_.emplace_back(*attention.src[source]);
        rows.ne[1] = keys;
        attention.src[source] = &rows;
    }
    ggml_tensor*& mask = attention.src[kMask];
    if (ggml_hash_contains(&graph_.visited_hash_set, mask)) {
        --uses_[ggml_hash_find(&graph_.visited_hash_set, mask)];
    }
    mask = longer_mask(*mask, keys, memory);
}

ggml_tensor* SteadyGraph::longer_mask(const ggml_tensor& mask, std::int64_t keys,
                                      ggml_backend_buffer_type_t memory) {
    if (const auto found = masks_.find(&mask); found != masks_.end()) {
        return found->second.longer;
    }
    ggml_tensor& longer = tensors_.emplace_back(
        ggml_tensor{.type = GGML_TYPE_F16, .ne = {keys, mask.ne[1], mask.ne[2], mask.ne[3]}});
    longer.nb[0] = sizeof(ggml_fp16_t);
    for (int d = 1; d < GGML_MAX_DIMS; ++d) {
        longer.nb[d] = longer.nb[d - 1] * longer.ne[d - 1];
    }
    ggml_backend_buffer_ptr buffer(ggml_backend_buft_alloc_buffer(memory, ggml_nbytes(&longer)));
    if (!buffer) {
        throw std::runtime_error("there is no memory for an attention mask");
    }
    longer.buffer = buffer.get();
    longer.data = ggml_backend_buffer_get_base(longer.buffer);
    masks_.emplace(&mask, Mask{written_mask(mask), &longer, std::move(buffer)});
    return &longer;
}

void SteadyGraph::fill_masks() const {
    constexpr ggml_fp16_t kMinusInfinity = 0xfc00;
    for (const auto& [replaced, mask] : masks_) {
        const std::int64_t given = mask.written->ne[0];
        const std::int64_t keys = mask.longer->ne[0];
        for (std::int64_t row = 0; row < ggml_nrows(mask.longer); ++row) {
            ggml_fp16_t* to = static_cast<ggml_fp16_t*>(mask.longer->data) + row * keys;
            const void* from = mask.written->data;
            if (mask.written->type == GGML_TYPE_F32) {
                ggml_fp32_to_fp16_row(static_cast<const float*>(from) + row * given, to, given);
            } else {
                std::copy_n(static_cast<const ggml_fp16_t*>(from) + row * given, given, to);
            }
            std::fill(to + given, to + keys, kMinusInfinity);
        }
    }
}

}  // namespace npu::ggml
