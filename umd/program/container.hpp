// SPDX-License-Identifier: MIT
// The .npu file: a program, versioned and checksummed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "umd/program/program.hpp"

namespace npu::umd {

inline constexpr std::uint32_t kContainerVersion = 1;

// Whether the bytes begin as a .npu file does.
bool is_container(std::span<const std::byte> image);

std::vector<std::byte> write_container(const Program& program);

// The stream and the constants keep pointing into `image`, which is aligned to 8 bytes. Throws
// InvalidModel for a damaged file, and Unsupported, naming both versions, for a newer format.
Program read_container(const SharedBytes& image);

}  // namespace npu::umd
