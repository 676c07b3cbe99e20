// SPDX-License-Identifier: MIT
// Tells the user, once, what a session leaves to the CPU.
#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "plugins/onnxruntime/source_graph.hpp"

namespace npu::ort {

class Leftovers {
public:
    // Replaces what was noted before, since ONNX Runtime offers a graph again after it has
    // expanded the refused nodes that are functions of others.
    void note(const SourceGraph& graph, const std::vector<std::string>& refusals);
    // Prints a line on stderr, if there are any and this is the first call.
    void announce(bool took_nothing);

private:
    Names types_;  // of each node
    std::atomic_flag announced_;
};

}  // namespace npu::ort
