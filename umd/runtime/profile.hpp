// SPDX-License-Identifier: MIT
// Shares the modelled cycles of one run among a program's layers.
#pragma once

#include <npu/npu.h>

#include <vector>

#include "umd/program/kernel_report.hpp"
#include "umd/program/program.hpp"
#include "umd/runtime/backend.hpp"

namespace npu::umd {

struct LayerProfile {
    npu_node_profile figures{};  // all but the pointers and what the layer itself records
    std::vector<npu_busy_span> spans;
    std::vector<LineProfile> lines;
};

// An entry for each layer, and one more if some commands belong to none. Throws InvalidModel if the
// device would refuse a command. Only a program with kernels is run, and so needs the inputs.
std::vector<LayerProfile> profile(const Program& program, const Backend& backend,
                                  std::span<const void* const> inputs);

}  // namespace npu::umd
