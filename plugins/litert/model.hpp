// SPDX-License-Identifier: MIT
// What is decided for all the subgraphs of an interpreter at once. LiteRT applies a delegate to one
// at a time.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "plugins/kit/variants.hpp"
#include "plugins/litert/partition.hpp"

namespace npu::litert {

struct Model {
    Control control;
    // The subgraphs that only operators on the NPU call. They are part of those operators'
    // programs.
    std::set<const TfLiteContext*> absorbed;
    bool has_signatures = false;  // several, which may have weights in common
    std::shared_ptr<kit::SharedState> variables = std::make_shared<kit::SharedState>();
};

// Each model lasts as long as a kernel of its interpreter does.
class Models {
public:
    std::shared_ptr<const Model> of(TfLiteContext& context, const kit::KernelFiles& kernels);

private:
    std::map<const TfLiteContext*, std::weak_ptr<const Model>> by_first_subgraph_;
};

}  // namespace npu::litert
