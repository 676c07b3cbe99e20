// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "umd/compiler/compile.hpp"
#include "umd/import/import.hpp"

namespace npu::umd {

// The "KEY=VALUE" strings of the C ABI. Each stage takes its own part and ignores the rest.
struct Options {
    ImportOptions import;
    CompileOptions compile;
    std::optional<std::uint32_t> sram_bytes;
    std::vector<std::string> given;  // as they were written, but for the files of kernels
};

// `list` is null or ends with null. Throws InvalidArgument for an unknown key or a bad value.
Options parse_options(const char* const* list);

}  // namespace npu::umd
