// SPDX-License-Identifier: MIT
#include "plugins/onnxruntime/leftovers.hpp"

#include <cstdio>
#include <set>

namespace npu::ort {
namespace {

std::string first_few(const Names& types) {
    constexpr std::size_t kMaxNamed = 4;
    std::set<std::string_view> seen;
    std::string text;
    for (const std::string& type : types) {
        if (seen.insert(type).second && seen.size() <= kMaxNamed) {
            text += (text.empty() ? "" : ", ") + type;
        }
    }
    return seen.size() > kMaxNamed ? text + ", ..." : text;
}

}  // namespace

void Leftovers::note(const SourceGraph& graph, const std::vector<std::string>& refusals) {
    // A subgraph's node, such as If, is itself among its parent's leftovers.
    if (!graph.parent_type.empty()) {
        return;
    }
    types_.clear();
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
        const SourceNode& node = graph.nodes[i];
        if (node.is_taken() ? node.provider == "CPUExecutionProvider" : !refusals[i].empty()) {
            types_.push_back(node.type);
        }
    }
}

void Leftovers::announce(bool took_nothing) {
    if (types_.empty() || announced_.test_and_set()) {
        return;
    }
    const std::string what = took_nothing        ? "the whole model runs"
                             : types_.size() > 1 ? std::to_string(types_.size()) + " nodes run"
                                                 : "1 node runs";
    std::fprintf(stderr, "npu: %s on the CPU (%s); the provider's option verbose=1 says why\n",
                 what.c_str(), first_few(types_).c_str());
}

}  // namespace npu::ort
