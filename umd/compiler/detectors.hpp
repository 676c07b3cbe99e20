// SPDX-License-Identifier: MIT
// What must be known of detection post-processing once the passes have taken its nodes apart.
#pragma once

#include <optional>
#include <set>

#include "umd/program/program.hpp"

namespace npu::umd {

struct Detectors {
    std::set<TensorId> results;
    std::optional<DetectorOutputs> first;  // of those whose results are all dense fp32 outputs
};

Detectors find_detectors(const Graph& graph);

}  // namespace npu::umd
