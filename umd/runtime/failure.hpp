// SPDX-License-Identifier: MIT
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "umd/runtime/backend.hpp"

namespace npu::umd {

std::string_view describe(Failure::Cause cause);

// What a command's tag stands for.
struct NodeLabel {
    std::string name;
    std::string check;  // Layer::check
};

// Why a job failed, for its user.
std::string describe(const Failure& failure, std::span<const NodeLabel> nodes);

}  // namespace npu::umd
