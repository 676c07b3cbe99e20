// SPDX-License-Identifier: MIT
// The .npu file: a program, versioned and checksummed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "umd/program/program.hpp"

namespace npu::umd {

// The newest. A file has the first version that can hold what is in it.
inline constexpr std::uint32_t kContainerVersion = 4;

// What a file has in place of a program, for umd/recipe to read.
struct StoredRecipe {
    SharedBytes description;
    SharedBytes constants;
    bool has_kernels = false;  // the user's, which need format version 3
};

// Throws InvalidModel.
[[noreturn]] void damaged(std::string_view why);

// Whether the bytes begin as a .npu file does.
bool is_container(std::span<const std::byte> image);

// Throws InvalidArgument for a program with shared blocks.
std::vector<std::byte> write_container(const Program& program);
std::vector<std::byte> write_container(const StoredRecipe& recipe);

// The stream and the constants keep pointing into `image`, which is aligned to 8 bytes. Throws
// InvalidModel for a damaged file, and Unsupported, naming both versions, for a newer format.
std::variant<Program, StoredRecipe> read_container(const SharedBytes& image);

}  // namespace npu::umd
