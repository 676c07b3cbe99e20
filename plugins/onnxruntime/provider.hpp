// SPDX-License-Identifier: MIT
// The provider of one session. ONNX Runtime asks it which nodes it takes, and then to compile them.
#pragma once

#include <memory>
#include <set>
#include <span>
#include <string>

#include "plugins/onnxruntime/kernel.hpp"
#include "plugins/onnxruntime/leftovers.hpp"

namespace npu::ort {

class Provider : public OrtEp {
public:
    explicit Provider(const OrtSessionOptions* options);

    void announce_leftovers();

private:
    void claim(const OrtGraph* handle, OrtEpGraphSupportInfo* claims);
    std::unique_ptr<Kernel> compile(const OrtGraph* handle, const OrtNode* fused,
                                    Owned<OrtNode>& context);
    void compile_all(std::span<const OrtGraph*> graphs, const OrtNode** fused,
                     OrtNodeComputeInfo** kernels, OrtNode** contexts);

    Session session_;
    std::set<std::string> shape_values_;
    std::string strict_failure_;
    Leftovers leftovers_;
    std::size_t partition_count_ = 0;
};

}  // namespace npu::ort
