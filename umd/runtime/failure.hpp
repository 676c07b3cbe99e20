// SPDX-License-Identifier: MIT
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "umd/program/program.hpp"
#include "umd/runtime/backend.hpp"

namespace npu::umd {

std::string_view describe(Failure::Cause cause);

// What a command's tag stands for.
struct NodeLabel {
    std::string name;
    std::string check;  // Layer::check
    SharedBytes kernel_file = {};
};
using NodeLabels = std::vector<NodeLabel>;

NodeLabels name_nodes(const Program& program);

// Why a job failed, for its user. Only a job with kernels needs its stream and its report.
std::string describe(const Failure& failure, std::span<const NodeLabel> nodes,
                     std::span<const std::byte> stream = {},
                     std::span<const std::byte> report = {});

}  // namespace npu::umd
