// SPDX-License-Identifier: MIT
// A part of a ggml graph that runs as one job, and all that its program depends on.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "plugins/ggml/ggml.hpp"

namespace npu::ggml {

// A tensor that owns memory, as the nodes and their views use it.
struct Root {
    const ggml_tensor* tensor;
    // Else it is computed and used up within the split, and never goes where ggml allocated it.
    bool in_memory = true;
    bool rewritten = false;  // by a node that works in place
};

// How many keys each band of an attention's queries can see. Later ones are all masked.
struct Horizon {
    static std::int64_t band_rows(std::int64_t queries);

    bool operator==(const Horizon&) const = default;

    std::vector<std::int64_t> keys;
};

class Split {
public:
    explicit Split(const ggml_cgraph& graph);
    explicit Split(const ggml_tensor& node);

    // Of a graph, those that do any work.
    const std::vector<const ggml_tensor*>& nodes() const { return nodes_; }
    // In the order of their first use, so that splits with one signature number them alike.
    const std::vector<Root>& roots() const { return roots_; }
    std::uint32_t root_index(const ggml_tensor& tensor) const {
        return indices_.at(&root_of(tensor));
    }
    const Root& root(const ggml_tensor& tensor) const { return roots_[root_index(tensor)]; }

    // Reads the attention masks that the host has written, and says whether the signature changed.
    bool measure_masks();
    // Null if that is not known.
    const Horizon* horizon(const ggml_tensor& mask) const;

    // Equal for splits that one program can run. It has no addresses.
    std::string signature() const;

private:
    void add_node(const ggml_tensor& node);
    void add_operand(const ggml_tensor& tensor);
    void find_private_results(const ggml_cgraph& graph);

    std::vector<const ggml_tensor*> nodes_;
    std::vector<Root> roots_;
    std::unordered_map<const ggml_tensor*, std::uint32_t> indices_;
    std::vector<std::pair<const ggml_tensor*, Horizon>> masks_;
    std::string structure_;
};

}  // namespace npu::ggml
