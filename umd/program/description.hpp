// SPDX-License-Identifier: MIT
// The part of a .npu file that holds all of a program but its stream and constants.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "umd/program/program.hpp"

namespace npu::umd {

std::vector<std::byte> write_description(const Program& program);

// Throws unless the runtime can safely use the result.
Program read_description(std::span<const std::byte> bytes);

}  // namespace npu::umd
