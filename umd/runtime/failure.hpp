// SPDX-License-Identifier: MIT
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "umd/runtime/backend.hpp"

namespace npu::umd {

std::string_view describe(Failure::Cause cause);

// Why a job failed, for its user. `nodes` names what each command's tag stands for.
std::string describe(const Failure& failure, std::span<const std::string> nodes);

}  // namespace npu::umd
