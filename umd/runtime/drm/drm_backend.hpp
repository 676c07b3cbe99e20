// SPDX-License-Identifier: MIT
#pragma once

#include <memory>
#include <string>

#include "umd/runtime/backend.hpp"

namespace npu::umd {

// The device behind an accel node, through the kernel driver.
std::unique_ptr<Backend> open_drm_backend(const std::string& node);

}  // namespace npu::umd
