// SPDX-License-Identifier: MIT
#pragma once

#include <span>
#include <vector>

namespace npu::cli {

// The .npu files in an ExecuTorch program, one for each partition of its method `forward`, or else
// of its first. They are parts of `file`. Throws if it is damaged or has none.
std::vector<std::span<const std::byte>> programs_in_pte(std::span<const std::byte> file);

}  // namespace npu::cli
