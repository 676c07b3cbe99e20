// SPDX-License-Identifier: MIT
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace npu::umd {

// The image in this file, or the built-in one for an empty path. Throws if it cannot be booted.
std::vector<std::byte> load_firmware(const std::string& path);

}  // namespace npu::umd
