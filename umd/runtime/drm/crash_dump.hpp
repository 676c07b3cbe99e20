// SPDX-License-Identifier: MIT
#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace npu::umd {

// The kernel driver's devcoredump as text. Throws InvalidModel if it is damaged or something else.
std::string describe_crash_dump(std::span<const std::byte> dump);

}  // namespace npu::umd
