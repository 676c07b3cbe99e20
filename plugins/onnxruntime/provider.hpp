// SPDX-License-Identifier: MIT
// The provider of one session. ONNX Runtime asks it which nodes it takes, and then to compile them.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>

#include "plugins/kit/report.hpp"
#include "plugins/onnxruntime/kernel.hpp"

namespace npu::ort {

class Provider : public OrtEp {
public:
    explicit Provider(const OrtSessionOptions* options);

    void announce_leftovers();

private:
    void claim(const OrtGraph* handle, OrtEpGraphSupportInfo* claims);
    void note_leftovers(const SourceGraph& graph, const std::vector<std::string>& refusals);
    bool needs_npu(const SourceNode& node) const;
    std::string stranded_in(const SourceGraph& graph, const SourceNode& node) const;
    std::set<std::string> compiled_in(const SourceGraph& partition) const;
    std::unique_ptr<Kernel> compile(const OrtGraph* handle, const OrtNode* fused,
                                    Owned<OrtNode>& context);
    void compile_all(std::span<const OrtGraph*> graphs, const OrtNode** fused,
                     OrtNodeComputeInfo** kernels, OrtNode** contexts);

    Session session_;
    std::set<std::string> shape_values_;
    std::map<std::string, std::set<std::string>> awaited_;  // the values that each node waits for
    InnerPartitions inner_;
    std::string
        offered_parent_;  // of the graph that was offered last, which its partitions do not tell
    kit::Fallbacks forbidden_;  // by strict mode, in the graph that was offered last
    kit::Fallbacks leftovers_;  // of the main graph
    // Why nodes that only the NPU could run were refused, by their types and outputs.
    std::map<std::string, std::string> stranded_;
    std::string fatal_;  // one of those, which the graph that was offered last cannot get round
    std::atomic_flag announced_;
    std::size_t partition_count_ = 0;
};

}  // namespace npu::ort
