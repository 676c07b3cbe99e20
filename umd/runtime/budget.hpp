// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>

#include "umd/program/program.hpp"
#include "umd/runtime/backend.hpp"

namespace npu::umd {

// The modelled cycles after which a run fails. Throws Unsupported if no job may take long enough.
std::uint64_t budget_for(const Program& program, const DeviceInfo& device,
                         const DeviceLimits& limits);

}  // namespace npu::umd
