// SPDX-License-Identifier: MIT
#pragma once

#include <filesystem>
#include <string>

namespace npu::cli {

// The program that NPU_CLANG names, or else the newest on PATH that can build kernels. Throws a
// message that says what to install. It writes to the file `scratch`.
std::string find_clang(const std::filesystem::path& scratch);

}  // namespace npu::cli
