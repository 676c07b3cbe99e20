// SPDX-License-Identifier: MIT
// One partition, as ONNX Runtime runs it.
#pragma once

#include <list>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "plugins/onnxruntime/model_writer.hpp"
#include "plugins/onnxruntime/session.hpp"
#include "plugins/onnxruntime/weight.hpp"

namespace npu::ort {

class Kernel : public OrtNodeComputeInfo {
public:
    // Compiles at once if the inputs' shapes are static, and otherwise for each as it comes.
    Kernel(Session& session, std::string name, const SourceGraph& graph, const OrtNode* fused,
           const std::set<std::string>& shape_values);
    // From a compiled program, whose inputs and outputs are those of `context`.
    Kernel(Session& session, std::string name, const Program& program, const SourceNode& context,
           const OrtNode* fused);

    // What an EPContext node needs, if the session writes one and the shapes are static.
    struct Compiled {
        std::string program;
        Names inputs;
    };
    std::optional<Compiled> take_compiled() { return std::exchange(compiled_, {}); }

private:
    struct Input {
        std::string name;
        std::size_t slot;  // among the fused node's
        bool may_be_shape = false;
    };

    // A program for one set of shapes.
    struct Variant {
        std::string key;
        Executable executable;
        std::vector<Tensor> inputs;
        std::vector<Tensor> outputs;
        std::vector<Buffer> buffers;  // for both
    };

    Kernel(Session& session, std::string name);

    static bool is_compiled_in(const Input& input, const TensorView& tensor);
    std::string key_of(const std::vector<TensorView>& inputs) const;
    Program compile(const std::vector<TensorView>& inputs, const std::vector<TensorView>& weights);
    void install(std::string key, const Program& program);
    const Variant& variant_for(const std::vector<TensorView>& inputs,
                               const OrtKernelContext* context);
    void run(OrtKernelContext* context);

    Session& session_;
    std::string name_;
    std::vector<Input> inputs_;
    std::vector<std::size_t> output_slots_;
    std::vector<Weight> weights_;
    std::optional<ModelWriter> model_;  // without inputs and weights; none if precompiled
    std::optional<Compiled> compiled_;
    std::list<Variant> variants_;  // the latest used first
};

}  // namespace npu::ort
