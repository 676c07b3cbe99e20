// SPDX-License-Identifier: MIT
// A TFLite model in its own terms, with nothing left of the file's encoding.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "umd/graph/graph.hpp"

namespace npu::umd::tflite {

struct SourceTensor {
    Tensor tensor;        // a constant, a state or else an intermediate
    std::string problem;  // why no graph can hold it; this matters only if the tensor is used
};

// Indices are into Model::tensors, and have been checked. An input may be kNoTensor.
struct SourceOperator {
    std::string name;  // as in TFLite's schema, or a custom operator's own
    Attributes options;
    std::vector<std::int32_t> inputs;
    std::vector<std::int32_t> outputs;
    std::vector<std::int32_t> intermediates;
};

struct Model {
    std::vector<SourceTensor> tensors;
    std::vector<SourceOperator> operators;
    std::vector<std::int32_t> inputs;
    std::vector<std::int32_t> outputs;
};

}  // namespace npu::umd::tflite
