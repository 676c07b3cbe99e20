// SPDX-License-Identifier: MIT
// One partition, as ONNX Runtime runs it.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "plugins/kit/variants.hpp"
#include "plugins/onnxruntime/session.hpp"
#include "plugins/onnxruntime/source_graph.hpp"
#include "plugins/onnxruntime/weight.hpp"

namespace npu::ort {

class Kernel : public OrtNodeComputeInfo {
public:
    // Compiles at once if the inputs' shapes are static, and otherwise for each as it comes. A
    // subgraph's partition, which may never run, always waits.
    Kernel(Session& session, std::string name, const SourceGraph& graph, const OrtNode* fused,
           const std::set<std::string>& shape_values);
    // From a compiled program, whose inputs and outputs are those of `context`.
    Kernel(Session& session, std::string name, const Program& program, const OrtNode* context,
           const OrtNode* fused);

    // What an EPContext node needs, if the session writes one and knows the shapes or their ranges.
    struct Compiled {
        std::string program;
        Names inputs;
    };
    std::optional<Compiled> take_compiled() { return std::exchange(compiled_, {}); }

private:
    struct Input {
        std::string name;
        std::size_t slot;      // among the fused node's
        std::uint32_t id = 0;  // in the source
        bool may_be_shape = false;
    };

    Kernel(Session& session, std::string name);

    static bool is_compiled_in(const Input& input, const SourceTensor& tensor);
    std::string key_of(const std::vector<SourceTensor>& inputs) const;
    Program compile(const std::vector<SourceTensor>& inputs, Options options);
    void compile_context(const SourceGraph& graph);
    void load_weights(const std::vector<SourceTensor>& least);
    std::shared_ptr<const kit::Loaded> program_for(const std::vector<SourceTensor>& inputs,
                                                   const OrtKernelContext* context);
    void run(OrtKernelContext* context);

    Session& session_;
    std::string name_;
    std::vector<Input> inputs_;
    std::vector<std::size_t> output_slots_;
    std::vector<Weight> weights_;
    std::optional<Source> source_;  // or else it is precompiled
    std::vector<std::shared_ptr<const void>> source_memory_;
    std::optional<kit::Runnable> precompiled_;
    bool has_free_shapes_ = false;
    std::optional<Compiled> compiled_;
    kit::Variants programs_{session_.client.device.get()};
};

}  // namespace npu::ort
