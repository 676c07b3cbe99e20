// SPDX-License-Identifier: MIT
// EPContext nodes, by which a model keeps its compiled partitions. Each holds an .npu file, or
// names one beside the model.
#pragma once

#include <string>

#include "plugins/onnxruntime/kernel.hpp"

namespace npu::ort {

// Whether it is an EPContext node that this provider wrote.
bool is_own_context(const SourceNode& node);

// `model_path` is empty for a model that was loaded from memory.
Program read_context(const Session& session, const SourceNode& node, const std::string& model_path);

// The node that stands for `fused` in the written model.
Owned<OrtNode> write_context(const Session& session, const Kernel::Compiled& compiled,
                             const OrtNode* fused, const std::string& model_path);

}  // namespace npu::ort
