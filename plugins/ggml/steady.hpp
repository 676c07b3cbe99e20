// SPDX-License-Identifier: MIT
// whisper.cpp gives each token a graph of its own: it stores into the KV cache at a new offset, and
// attends to one more key. Compiling each would take longer than running it. This makes a copy
// that stays the same from token to token, because those differences are in its bindings and data.
#pragma once

#include <ggml-cpp.h>

#include <cstdint>
#include <deque>
#include <unordered_map>
#include <vector>

#include "plugins/ggml/ggml.hpp"

namespace npu::ggml {

class SteadyGraph {
public:
    // Whether a copy would differ from the graph.
    static bool helps(const ggml_cgraph& graph);

    // `memory` is where the copy keeps masks of its own.
    SteadyGraph(const ggml_cgraph& graph, ggml_backend_buffer_type_t memory);
    SteadyGraph(const SteadyGraph&) = delete;
    SteadyGraph& operator=(const SteadyGraph&) = delete;

    const ggml_cgraph& graph() const { return graph_; }
    // Before each run, takes over what the host has written into the original's masks.
    void fill_masks() const;

private:
    struct Mask {
        const ggml_tensor* written;  // by the host
        ggml_tensor* longer;
        ggml_backend_buffer_ptr buffer;
    };

    void copy_nodes(const ggml_cgraph& graph);
    void lengthen(ggml_tensor& attention, ggml_backend_buffer_type_t memory);
    ggml_tensor* longer_mask(const ggml_tensor& mask, std::int64_t keys,
                             ggml_backend_buffer_type_t memory);

    ggml_cgraph graph_;
    std::deque<ggml_tensor> tensors_;
    std::vector<ggml_tensor*> nodes_;
    std::unordered_map<const ggml_tensor*, Mask> masks_;  // by the one that each replaces

    // What ggml_node_get_use_count() reads.
    std::vector<ggml_tensor*> slots_;
    std::vector<ggml_bitset_t> slots_taken_;
    std::vector<std::int32_t> uses_;
};

}  // namespace npu::ggml
