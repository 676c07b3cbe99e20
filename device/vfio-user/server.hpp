// SPDX-License-Identifier: MIT
#pragma once

#include <string>

namespace npu::vfio_user {

// Serves one VMM after another, each a new device, until HUP, INT or TERM.
void serve(const std::string& socket, const std::string& settings);

}  // namespace npu::vfio_user
