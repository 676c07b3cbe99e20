// SPDX-License-Identifier: MIT
// The passes that trade accuracy for size. They run only when asked for.
#pragma once

#include <map>
#include <set>

#include "umd/compiler/compile.hpp"
#include "umd/graph/graph.hpp"

namespace npu::umd {

// Where narrowed weights came from, and the error's root mean square over the original's.
struct Narrowed {
    TensorId original;
    float error;
};

// By the new tensor.
using NarrowedWeights = std::map<TensorId, Narrowed>;

// Stores the float weights of convolutions and matrix products as the options say: as integers with
// a scale for each channel, or else as fp16.
NarrowedWeights shrink_weights(Graph& graph, const CompileOptions& options);

// Stores fp32 intermediates as fp16. The engines still compute in fp32.
void halve_intermediates(Graph& graph);

// Makes fp32 outputs fp16, except those that are spared.
void halve_outputs(Graph& graph, const std::set<TensorId>& spared);

}  // namespace npu::umd
