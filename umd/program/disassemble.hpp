// SPDX-License-Identifier: MIT
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "umd/program/program.hpp"

namespace npu::umd {

// A line for each command, with its offset. It accepts any bytes, and says where they stop making
// sense. With `layers`, each change of tag gets a heading.
std::string disassemble(std::span<const std::byte> stream, std::span<const Layer> layers = {});

}  // namespace npu::umd
