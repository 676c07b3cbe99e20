// SPDX-License-Identifier: MIT
// What `npu compile` prints about the nodes of a program. Sizes are in bytes.
#pragma once

#include <npu/npu.hpp>
#include <vector>

namespace npu::cli {

void print_placement(const std::vector<Placement>& nodes);
void print_memory(const std::vector<Placement>& nodes);

// For each node that has weights, their sizes and what lossy storage did to them.
void print_weights(const std::vector<Placement>& nodes);

}  // namespace npu::cli
